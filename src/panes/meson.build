sources += files(
  'grid.c',
  'listing.c',
  'neighbours.c',
  'pick.c',
  'preview.c',
  'situation.c',
  'steps.c',
  'tree.c',
)
