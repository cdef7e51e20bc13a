kernel_sources += files('tables.c')
