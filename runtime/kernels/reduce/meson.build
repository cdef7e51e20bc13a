kernel_sources += files('geometry.c', 'range.c', 'reductions.c', 'segments.c', 'statistics.c', 'strips.c', 'top_k.c')
typed_sources += [[files('kernels_typed.c'), ['f32', 'f64', 'c64', 'c128', 'i32', 'i64', 'u8', 'u64']]]
