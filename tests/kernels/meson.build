if import('fs').read('../../runtime/exec/meson.build').contains('session.c')
  unit_tests += files('cases_test.c')
endif
