sources += files('pool.c', 'thread.c')
