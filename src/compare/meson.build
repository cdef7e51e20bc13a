sources += files(
  'comparison.c',
  'diff.c',
  'difference.c',
  'reenact.c',
  'roles.c',
  'verdict.c',
)
