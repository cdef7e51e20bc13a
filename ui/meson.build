sources += files(
  'console.c',
)
