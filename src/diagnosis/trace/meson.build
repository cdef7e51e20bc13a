sources += files(
  'calls.c',
  'capture.c', 'capture_handovers.c',
 
  'dump_links.c',
  'dump_trace.c',
  'handover.c',
  'influence.c',
  'moves.c',
  'operands.c',
  'probe.c',
  'run_trace.c',
  'trace.c',
)
