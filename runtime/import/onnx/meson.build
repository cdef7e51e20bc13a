sources += files('attrs.c', 'captures.c', 'external.c', 'functions.c', 'graph.c', 'inference.c', 'interface.c',
  'model.c', 'naming.c', 'node.c', 'outline.c', 'provenance.c', 'subgraphs.c', 'tensors.c', 'types.c')
