sources += files(
  'earlier_runs.c',
  'trend.c',
)
