kernel_sources += files(
  'byte_sums.c', 'conv.c', 'integer_product.c', 'linear.c', 'matmul.c', 'quantization.c', 'tables.c',
)

if host_machine.cpu_family() == 'x86_64'
  foreach isa, flags : {'avx2': ['-DLANES=8', '-mavx2'], 'vnni': ['-DLANES=16', '-mavx512f', '-mavx512vnni']}
    parts += static_library('byte_sums_' + isa, 'byte_sums_isa.c', c_args: flags + ('-DBYTE_SUMS=byte_sums_' + isa),
      kwargs: common)
  endforeach
endif
