support_sources += files('case_file.c', 'case_plan.c', 'cores.c')
unit_tests += files('byte_sums_test.c', 'cases_test.c', 'cores_test.c', 'state_test.c', 'vector_math_test.c', 'window_cores_test.c')
