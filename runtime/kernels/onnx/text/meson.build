kernel_sources += files('ngrams.c', 'strings.c', 'tables.c')
