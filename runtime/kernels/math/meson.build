kernel_sources += files('tables.c')
typed_sources += [[files('vector_isa.c', 'vector_math_typed.c'), ['f32', 'f64']]]

if host_machine.cpu_family() == 'x86_64'
  foreach elem : ['f32', 'f64']
    parts += static_library('vector_avx2_' + elem, 'vector_isa.c',
      c_args: ['-DELEM=' + elem, '-DVECTOR_AVX2', '-mavx2', '-mfma'], kwargs: common)
  endforeach
endif
