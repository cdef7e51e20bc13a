unit_tests += files('analyzer_test.c', 'choices_test.c', 'program_test.c', 'profile_test.c', 'show_test.c')
unit_tests += files('charts_test.c', 'diff_test.c', 'inspect_test.c', 'source_test.c')
unit_tests += files('breakpoints_test.c', 'history_test.c', 'inject_test.c', 'stepper_test.c', 'threads_test.c',
  'wandering_test.c')
unit_tests += files('files_test.c', 'limits_test.c', 'mishaps_test.c', 'changed_files_test.c', 'interrupt_test.c', 'odd_text_test.c')
unit_tests += files('hints_test.c', 'changing_test.c', 'model_terms_test.c', 'tutorial_test.c')
unit_tests += files('long_loops_test.c', 'pipelines_test.c')
unit_tests += files('onnx_feeds_test.c', 'onnx_names_test.c')
unit_tests += files('capture_test.c', 'reduce_test.c')
