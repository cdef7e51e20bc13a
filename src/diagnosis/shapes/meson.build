sources += files(
  'dimensions.c',
  'odd_dimensions.c',
  'shape_error.c',
)
