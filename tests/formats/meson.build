support_sources += files('files.c')
unit_tests += files('checkpoint_test.c', 'damage_test.c', 'import_test.c', 'killed_save_test.c', 'onnx_test.c',
  'onnx_export_test.c', 'text_format_test.c', 'wire_test.c')
