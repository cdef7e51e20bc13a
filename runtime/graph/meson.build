sources += files('builder.c', 'graph.c', 'link.c', 'model.c', 'names.c', 'source.c')
