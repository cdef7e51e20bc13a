support_sources += files('check.c', 'dialogue.c', 'pipelines.c', 'program.c', 'sources.c')
support_sources += files('graphs.c', 'onnx_graphs.c', 'scanner.c', 'tensors.c')
unit_tests += files('tensors_test.c')
support_sources += files('child.c')
