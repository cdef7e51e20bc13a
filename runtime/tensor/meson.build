sources += files('buffer_pool.c', 'convert.c', 'dtype.c', 'object.c', 'residence.c', 'shape.c', 'stats.c', 'strided.c', 'tensor.c')
