kernel_sources += files('shape.c', 'tables.c')
