support_sources += files('tmux.c')
unit_tests += files(
  'browsing_test.c', 'input_test.c', 'outline_test.c', 'report_views_test.c', 'run_views_test.c', 'terminal_test.c',
)
