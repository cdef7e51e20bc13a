sources += files('attr_proto.c', 'graph_def.c', 'load.c', 'tensor_proto.c')
