sources += files(
  'attr_proto.c', 'capture.c', 'debug_info.c', 'detect.c', 'events.c', 'extend.c', 'graph_def.c', 'load.c', 'locate.c',
  'meta_graph.c', 'misspelt.c', 'restore.c', 'signatures.c', 'startup.c', 'templates.c',
)
subdir('derive')
subdir('onnx')
