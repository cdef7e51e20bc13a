program_sources = files(
  'arguments.c',
  'browse.c',
  'diff.c',
  'main.c',
  'precision.c',
  'python.c',
  'reduce.c',
  'show.c',
)
