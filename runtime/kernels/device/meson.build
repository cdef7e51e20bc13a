kernel_sources += files('gather.c', 'map.c', 'placed.c', 'support.c')
