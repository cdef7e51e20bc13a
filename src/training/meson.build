sources += files(
  'flow.c',
  'training.c',
)
