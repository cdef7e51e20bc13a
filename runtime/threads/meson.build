sources += files('attempt.c', 'pool.c', 'thread.c')
