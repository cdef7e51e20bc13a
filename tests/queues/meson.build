unit_tests += files('data_file_test.c', 'scheduler_test.c')
