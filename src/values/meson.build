sources += files('cast.c', 'cell.c', 'containers.c', 'csv.c', 'filler.c', 'literal.c', 'picture.c', 'scalar.c', 'table.c', 'value.c')
