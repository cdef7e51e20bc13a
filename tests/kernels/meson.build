support_sources += files('case_file.c')
unit_tests += files('cases_test.c', 'state_test.c', 'vector_math_test.c')
