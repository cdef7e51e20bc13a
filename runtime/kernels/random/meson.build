kernel_sources += files(
  'candidates.c', 'distributions.c', 'index_shuffle.c', 'philox.c', 'rejection.c', 'sampling.c', 'stream.c',
)
typed_sources += [[files('truncated_typed.c'), ['f32', 'f64']]]
