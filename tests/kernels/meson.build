unit_tests += files('cases_test.c', 'vector_math_test.c')
