sources += files('events.c', 'graph_def.c')
