sources += files('file_log.c', 'lookup_table.c', 'store.c', 'variable.c')
