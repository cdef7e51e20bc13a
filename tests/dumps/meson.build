support_sources += files('dumping.c')
unit_tests += files('dump_open_test.c', 'dump_writer_test.c', 'packing_test.c', 'export_test.c')
