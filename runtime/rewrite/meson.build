sources += files('copy.c', 'edit.c', 'float_roles.c', 'retype.c')
