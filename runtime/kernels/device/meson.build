kernel_sources += files('gather.c', 'map.c', 'operands.c', 'placed.c', 'scatter.c', 'support.c')
