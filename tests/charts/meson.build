unit_tests += files('drawing_test.c')
