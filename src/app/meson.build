app_sources = files(
  'arguments.c',
  'main.c',
  'signals.c',
)
