subdir('common')
subdir('tfdbg')
subdir('v2')
sources += files(
  'indexed_run.c',
  'runs.c',
  'values.c',
)
