kernel_sources += files('borrowed.c', 'cast.c', 'operands.c', 'tables.c')
typed_sources += [
  [files('activations_typed.c'), ['f32', 'f64']],
  [files('arithmetic_typed.c'), ['f32', 'f64', 'i32', 'i64', 'u64']],
]
