program_sources = files(
  'arguments.c',
  'diff.c',
  'main.c',
  'show.c',
)
