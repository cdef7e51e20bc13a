sources += files('attr.c', 'float_kernels.c', 'op.c', 'tensorflow.c')
subdir('onnx')
