sources += files('dtype.c')
