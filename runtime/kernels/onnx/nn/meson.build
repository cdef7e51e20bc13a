kernel_sources += files(
  'causal_conv.c', 'col2im.c', 'conv.c', 'dropout.c', 'einsum.c', 'layer_norm.c', 'matmul.c', 'normalise.c',
  'pooling.c', 'softmax.c', 'tables.c', 'window_attrs.c',
)
typed_sources += [[files('deform_conv_typed.c', 'layer_norm_typed.c', 'norms_typed.c'), ['f32', 'f64']]]
