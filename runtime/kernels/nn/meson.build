kernel_sources += files(
  'batch_norm_shapes.c', 'conv.c', 'conv_input_grad.c', 'conv_shapes.c', 'ctc_decode.c', 'ctc_loss.c', 'layout.c',
  'lrn.c', 'lstm.c', 'pooling.c', 'pooling_shapes.c', 'products/einsum.c', 'products/equation.c', 'products/matmul.c',
  'softmax_shapes.c', 'tables.c', 'windows.c',
)
typed_sources += [
  [files('batch_norm_typed.c', 'depthwise_typed.c', 'softmax_typed.c'), ['f32', 'f64']],
  [files('pooling_typed.c'), ['f32', 'f64', 'i32', 'i64', 'u64']],
]
