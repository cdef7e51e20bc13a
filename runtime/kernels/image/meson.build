kernel_sources += files(
  'colour.c', 'crop.c', 'filters.c', 'interpolate.c', 'nearest.c', 'patches.c', 'resize.c', 'suppression.c',
  'tables.c', 'warp.c',
)
