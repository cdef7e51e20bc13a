sources += files(
  'bystanders.c',
  'harm.c',
  'hiding.c',
  'what_if.c',
  'widening.c',
)
