sources += files(
  'parse.c',
  'running.c',
  'shell.c',
  'table.c',
)
