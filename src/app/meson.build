app_sources = files(
  'arguments.c',
  'main.c',
  'show.c',
  'signals.c',
)
