sources += files(
  'error.c',
  'json.c',
  'page.c',
  'row.c',
  'screen.c',
)
