sources += files(
  'hiding.c',
  'what_if.c',
  'widening.c',
)
