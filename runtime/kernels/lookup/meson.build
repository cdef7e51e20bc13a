kernel_sources += files('lookup.c', 'lookup_file.c')
