kernel_sources += files('colour.c', 'crop.c', 'patches.c', 'resize.c', 'suppression.c', 'warp.c')
