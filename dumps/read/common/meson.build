sources += files(
  'reading.c',
)
