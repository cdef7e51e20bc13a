kernel_sources += files(
  'audio.c', 'decompose.c', 'factor.c', 'fft.c', 'fourier.c', 'least_squares.c', 'logarithm.c', 'problem.c',
  'sparse_product.c',
)
typed_sources += [[files('sparse_product_typed.c'), ['f32', 'f64', 'c64', 'c128', 'i32']]]
typed_sources += [[files('cross_typed.c'), ['f32', 'f64', 'i32', 'i64', 'u64']]]
typed_sources += [[files('banded_typed.c'), ['f32', 'f64', 'c64', 'c128']]]
