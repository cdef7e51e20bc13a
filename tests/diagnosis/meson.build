unit_tests += files('each_op_test.c', 'errors_test.c', 'harm_test.c', 'planted_faults_test.c', 'subgraphs_test.c',
  'trail_test.c', 'why_dumps_test.c', 'why_test.c')
unit_tests += files('why_pipelines_test.c')
unit_tests += files('check_test.c')
