sources += files('gemm.c', 'library.c', 'product.c')
typed_sources += [[files('gemm_loops_typed.c'), ['f32', 'f64', 'c64', 'c128', 'i32', 'i64']]]

if host_machine.cpu_family() == 'x86_64'
  foreach isa, flags : {'avx2': ['-DLANES=8', '-mavx2'], 'avx512': ['-DLANES=16', '-mavx512f']}
    parts += static_library('gemm_' + isa, 'gemm_vector.c', c_args: flags + ['-mfma', '-DKERNEL=gemm_kernel_' + isa],
      kwargs: common)
  endforeach
endif
