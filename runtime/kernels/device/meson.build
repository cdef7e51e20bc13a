kernel_sources += files('batch_norm.c', 'map.c', 'nn.c', 'placed.c', 'reduce.c', 'rows.c', 'table.c')
