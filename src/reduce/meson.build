sources += files(
  'candidate.c',
  'check_command.c',
  'fault.c',
  'graph_cut.c',
  'reduce.c',
  'reduce_view.c',
  'shrink_data.c',
  'shrink_graph.c',
  'trace_cut.c',
  'trials.c',
)
