unit_tests += files('capacity_test.c', 'containers_test.c', 'file_test.c', 'strings_test.c')
