sources += files('attr.c', 'op.c')
