unit_tests += files('tensor_stats_test.c')
