sources += files(
  'font.c',
  'heat_image.c',
  'heat_map.c',
  'heat_raster.c',
  'heat_text.c',
  'histogram.c',
  'histogram_chart.c',
  'image.c',
  'line_chart.c',
  'scale.c',
)
