unit_tests += files('gemm_test.c', 'registry_test.c')
unit_tests += files('tensor_convert_test.c', 'tensor_stats_test.c', 'tensor_strided_test.c', 'tensor_test.c',
  'thread_pool_test.c', 'traits_test.c')
unit_tests += files('shortcuts_test.c', 'snapshot_weight_test.c')
