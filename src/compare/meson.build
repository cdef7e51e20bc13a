sources += files(
  'comparison.c',
  'diff.c',
  'difference.c',
  'repeat_run.c',
  'roles.c',
  'verdict.c',
)
