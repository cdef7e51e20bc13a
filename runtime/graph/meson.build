sources += files('bodies.c', 'builder.c', 'capture.c', 'consumers.c', 'gradients.c', 'graph.c', 'link.c', 'model.c', 'names.c', 'node_traits.c',
  'pipeline.c', 'source.c', 'titles.c', 'weights.c')
