kernel_sources += files(
  'colour.c', 'crop.c', 'draw.c', 'glimpse.c', 'patches.c', 'random_crop.c', 'resize.c', 'suppression.c', 'warp.c',
)
