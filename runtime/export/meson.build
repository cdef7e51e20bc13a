sources += files('graph_def.c')
