kernel_sources += files(
  'arguments.c', 'fill.c', 'gather.c', 'indices.c', 'pad.c', 'parts.c', 'random.c', 'rearrange.c', 'scatter.c',
  'shape.c', 'tables.c',
)
