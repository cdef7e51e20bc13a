unit_tests += files('profile_test.c', 'show_test.c')
