sources += files(
  'error.c',
  'json.c',
  'number.c',
  'page.c',
  'row.c',
  'screen.c',
)
