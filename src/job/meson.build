sources += files(
  'advice.c',
  'choices.c',
  'data_pass.c',
  'find.c',
  'fitting.c',
  'graph_hints.c',
  'init_log.c',
  'job.c',
  'outputs.c',
  'pipelines.c',
  'startup.c',
)
