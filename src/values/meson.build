sources += files('cast.c', 'filler.c', 'literal.c', 'scalar.c', 'value.c')
