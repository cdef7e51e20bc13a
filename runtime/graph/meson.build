sources += files('builder.c', 'consumers.c', 'graph.c', 'link.c', 'model.c', 'names.c', 'source.c')
