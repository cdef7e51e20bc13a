kernel_sources += files('ragged.c', 'sets.c', 'sparse.c', 'sparse_arrange.c', 'sparse_math.c', 'sparse_tensor.c')
