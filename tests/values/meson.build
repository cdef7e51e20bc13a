unit_tests += files('csv_test.c', 'npy_test.c', 'value_test.c')
