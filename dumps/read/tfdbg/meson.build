sources += files(
  'listing.c',
  'loops.c',
  'order.c',
  'partitions.c',
  'run.c',
  'tensor_file.c',
)
