kernel_sources += files('checkpoints.c')
