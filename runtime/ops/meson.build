sources += files('attr.c', 'op.c', 'tensorflow.c')
subdir('onnx')
