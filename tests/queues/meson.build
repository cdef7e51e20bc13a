unit_tests += files('scheduler_test.c')
