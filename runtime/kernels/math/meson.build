kernel_sources += files(
  'add.c', 'cast.c', 'check_numerics.c', 'elementwise.c', 'half.c', 'higher_functions.c', 'logic.c', 'select.c',
  'strings.c',
)
typed_sources += [
  [files('arithmetic_typed.c'), ['f32', 'f64', 'c64', 'c128', 'i32', 'i64', 'u64']],
  [files('integer_typed.c'), ['i32', 'i64', 'u64']],
  [files('float_typed.c', 'transcendental_typed.c', 'vector_isa.c', 'vector_math_typed.c'), ['f32', 'f64']],
  [files('complex_typed.c'), ['c64', 'c128']],
]

if host_machine.cpu_family() == 'x86_64'
  foreach isa, flags : {'AVX2': ['-mavx2', '-mfma'], 'AVX512': ['-mavx512dq']}
    foreach elem : ['f32', 'f64']
      parts += static_library('vector_@0@_@1@'.format(isa.to_lower(), elem), 'vector_isa.c',
        c_args: flags + ['-DELEM=' + elem, '-DVECTOR_' + isa], kwargs: common)
    endforeach
  endforeach
endif
typed_sources += [[files('higher_typed.c'), ['f32', 'f64']]]
