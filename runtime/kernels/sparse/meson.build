kernel_sources += files(
  'ragged.c', 'sets.c', 'sparse.c', 'sparse_arrange.c', 'sparse_map.c', 'sparse_math.c', 'sparse_parts.c',
  'sparse_tensor.c',
)
