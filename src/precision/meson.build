sources += files('alone.c', 'deviation.c', 'mixed_file.c', 'precision.c', 'results.c', 'search.c',
  'stakes.c', 'trials.c', 'twin.c')
