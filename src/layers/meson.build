sources += files(
  'folds.c',
  'layer_map.c',
  'plumbing.c',
  'stages.c',
)
