unit_tests += files('containers_test.c', 'file_test.c', 'strings_test.c')
