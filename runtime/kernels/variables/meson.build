kernel_sources += files('access.c', 'tables.c', 'variables.c')
