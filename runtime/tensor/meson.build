sources += files(
  'convert.c', 'object.c', 'residence.c', 'shape.c', 'stats.c', 'strided.c', 'survey.c', 'tensor.c', 'transfer.c',
)
