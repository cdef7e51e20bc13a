sources += files(
  'assign.c',
  'config.c',
  'debugger.c',
  'host.c',
  'inject.c',
  'lookup.c',
  'moving.c',
  'queries.c',
  'reversing.c',
  'run_start.c',
  'running.c',
  'stepping.c',
)
