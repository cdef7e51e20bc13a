kernel_sources += files(
  'batch_norm_shapes.c', 'conv.c', 'conv_input_grad.c', 'conv_shapes.c', 'layout.c', 'lrn.c', 'pooling.c',
  'pooling_shapes.c', 'tables.c', 'softmax_shapes.c', 'windows.c', 'products/einsum.c', 'products/equation.c', 'products/matmul.c')
typed_sources += [
  [files('batch_norm_typed.c', 'depthwise_typed.c', 'softmax_typed.c'), ['f32', 'f64']],
  [files('pooling_typed.c'), ['f32', 'f64', 'i32', 'i64', 'u64']],
]
