kernel_sources += files(
  'conv.c', 'dropout.c', 'einsum.c', 'matmul.c', 'normalise.c', 'pooling.c', 'softmax.c', 'tables.c', 'window_attrs.c',
)
typed_sources += [[files('layer_norm_typed.c', 'norms_typed.c'), ['f32', 'f64']]]
