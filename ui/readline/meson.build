sources += files(
  'input.c',
  'pager.c',
  'readline.c',
)
