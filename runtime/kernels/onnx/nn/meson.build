kernel_sources += files('matmul.c', 'tables.c')
