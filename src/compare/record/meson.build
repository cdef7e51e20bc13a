sources += files(
  'difference.c',
  'layout.c',
  'links.c',
  'samples.c',
  'stash.c',
)
