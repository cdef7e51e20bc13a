sources += files('file_log.c', 'store.c', 'variable.c')
