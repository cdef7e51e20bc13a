sources += files('copy.c', 'edit.c', 'embed.c', 'excerpt.c', 'excerpt_capture.c', 'excerpt_model.c',
  'float_roles.c', 'retype.c')
