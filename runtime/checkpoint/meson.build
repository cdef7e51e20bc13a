sources += files('bundle.c', 'checkpoint.c', 'paths.c', 'region.c', 'save.c', 'single_file.c', 'sorted_table.c',
  'wiring.c', 'writer.c')
libraries += dependency('snappy', include_type: 'system')
