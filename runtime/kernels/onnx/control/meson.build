kernel_sources += files('flex_attention.c', 'loop.c', 'optional.c', 'passes.c', 'pieces.c', 'scan.c', 'sequence.c',
  'sequence_map.c', 'tables.c')
