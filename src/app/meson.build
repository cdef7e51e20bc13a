app_sources = files(
  'arguments.c',
  'diff.c',
  'main.c',
  'show.c',
)
sources += files('signals.c')

library_sources = files(
  'library/call.c',
  'library/call_view.c',
  'library/engine.c',
  'library/forks.c',
  'library/front_end.c',
  'library/gate.c',
  'library/graph.c',
  'library/guest.c',
  'library/seat.c',
  'library/session.c',
  'library/values.c',
  'library/wrapper.c',
)
