kernel_sources += files(
  'addend.c', 'batch_norm.c', 'batch_norm_device.c', 'conv.c', 'conv_input_grad.c', 'conv_product.c', 'einsum.c',
  'equation.c', 'layout.c', 'matmul.c', 'planes.c', 'pooling.c', 'reduction.c', 'reduction_device.c',
  'resize_blend.c', 'resize_filters.c', 'resize_nearest.c', 'resize_taps.c', 'softmax.c', 'windows.c',
)
typed_sources += [
  [files('addend_typed.c'), ['f32', 'f64', 'i32', 'i64']],
  [files('batch_norm_typed.c', 'depthwise_typed.c', 'softmax_typed.c'), ['f32', 'f64']],
  [files('folds_typed.c'), ['f32', 'f64', 'c64', 'c128', 'i32', 'i64', 'u8', 'u64']],
  [files('pooling_typed.c'), ['f32', 'f64', 'i32', 'i64', 'u64']],
]

if host_machine.cpu_family() == 'x86_64'
  foreach isa, flags : {'avx2': ['-DLANES=8', '-mavx2'], 'avx512': ['-DLANES=16', '-mavx512f']}
    parts += static_library('planes_' + isa, 'plane_3x3_isa.c', 'plane_pack_isa.c', 'plane_product_isa.c',
      'plane_strip_isa.c', 'plane_sweep_isa.c', c_args: flags + ['-mfma', '-mprfchw'], kwargs: common)
  endforeach
endif
