library_sources = files(
  'api_entry.c',
  'call.c',
  'call_view.c',
  'engine.c',
  'forks.c',
  'front_end.c',
  'graph.c',
  'session.c',
  'session_lock.c',
  'shared_debugger.c',
  'values.c',
  'wrapper.c',
)
