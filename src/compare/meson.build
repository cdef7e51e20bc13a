sources += files('comparison.c', 'difference.c', 'roles.c')
