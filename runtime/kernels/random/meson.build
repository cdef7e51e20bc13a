kernel_sources += files(
  'candidates.c', 'distributions.c', 'philox.c', 'sampling.c', 'stream.c',
)
