kernel_sources += files('checkpoints.c', 'tables.c')
