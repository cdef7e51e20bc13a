unit_tests += files('cases_test.c')
