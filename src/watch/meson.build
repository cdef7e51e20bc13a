sources += files(
  'breakpoints.c',
  'device_filter.c',
  'filter.c',
  'native.c',
  'profile.c',
  'profile_query.c',
  'progress.c',
  'recorder.c',
  'selection.c',
  'visible.c',
)
