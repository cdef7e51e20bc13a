kernel_sources += files('distributions.c', 'philox.c', 'sampling.c', 'stream.c', 'tables.c')
