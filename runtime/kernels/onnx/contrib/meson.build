kernel_sources += files(
  'attention.c', 'embed_norm.c', 'fused.c', 'gather_blocks.c', 'group_query.c', 'integer_products.c',
  'matmul_n_bits.c', 'qlinear.c', 'skip_norm.c', 'tables.c',
)
typed_sources += [[files('gelu_typed.c'), ['f32', 'f64']]]
