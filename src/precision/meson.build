sources += files('alone.c', 'deviation.c', 'mixed_file.c', 'precision.c', 'results.c', 'search.c', 'trials.c', 'twin.c')
