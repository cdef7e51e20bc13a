sources += files(
  'comparison_view.c',
  'devices_view.c',
  'elements.c',
  'model_view.c',
  'profile_view.c',
  'run_info_view.c',
  'source_view.c',
  'stop_view.c',
  'summary.c',
  'tensor_list.c',
  'trend_view.c',
  'value_view.c',
)
