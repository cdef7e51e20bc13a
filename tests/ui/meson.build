support_sources += files('tmux.c')
unit_tests += files('browsing_test.c', 'outline_test.c', 'terminal_test.c')
