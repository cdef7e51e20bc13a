kernel_sources += files('gather.c', 'map.c', 'placed.c', 'table.c')
