sources += files('store.c', 'variable.c')
