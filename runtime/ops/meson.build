sources += files('attr.c', 'op.c', 'tensorflow.c')
