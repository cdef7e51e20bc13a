sources += files('buffer_pool.c', 'convert.c', 'dtype.c', 'object.c', 'shape.c', 'strided.c', 'tensor.c')
