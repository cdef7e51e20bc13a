sources += files('attrs.c', 'external.c', 'graph.c', 'inference.c', 'model.c', 'naming.c', 'node.c', 'outline.c',
  'provenance.c', 'tensors.c', 'types.c')
