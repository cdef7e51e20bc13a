sources += files(
  'events.c',
  'frames.c',
  'graphs.c',
  'model.c',
  'run.c',
  'stacks.c',
  'summary.c',
)
