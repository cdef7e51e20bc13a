sources += files(
  'grid.c',
  'listing.c',
  'neighbours.c',
  'outline.c',
  'pick.c',
  'preview.c',
  'situation.c',
  'steps.c',
  'tree.c',
)
