sources += files('gemm.c', 'gemm_avx2.c', 'library.c', 'product.c')
typed_sources += [[files('gemm_loops_typed.c'), ['f32', 'f64', 'c64', 'c128', 'i32', 'i64']]]
