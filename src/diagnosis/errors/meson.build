sources += files('bad_index.c', 'run_error.c')
