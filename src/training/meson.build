sources += files(
  'flow.c',
  'optimizer.c',
  'set_precision.c',
  'training.c',
)
