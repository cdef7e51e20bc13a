sources += files(
  'elements.c',
  'model_view.c',
  'profile_view.c',
  'run_info_view.c',
  'source_view.c',
  'stop_view.c',
  'summary.c',
  'tensor_list.c',
  'value_view.c',
)
