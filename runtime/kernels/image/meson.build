kernel_sources += files(
  'crop.c', 'interpolate.c', 'nearest.c', 'patches.c', 'resize.c', 'suppression.c', 'tables.c',
)
