sources += files(
  'grid.c',
  'listing.c',
  'neighbours.c',
  'pick.c',
  'situation.c',
  'steps.c',
  'tree.c',
)
