unit_tests += files('analyzer_test.c', 'choices_test.c', 'program_test.c', 'profile_test.c', 'show_test.c')
unit_tests += files('diff_test.c')
