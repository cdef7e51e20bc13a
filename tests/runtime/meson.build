unit_tests += files('tensor_stats_test.c')
unit_tests += files('gemm_test.c')
