# A family adds plain sources to `kernel_sources`, and to `typed_sources` a [files, dtypes] pair for each file that is
# compiled once per dtype (see elem.h).
kernel_sources = files('broadcast.c', 'combine.c', 'kernel.c', 'lone.c', 'move.c', 'registry.c', 'tables.c')
typed_sources += [[files('combine_typed.c'), ['f32', 'f64', 'c64', 'c128', 'i32', 'i64', 'u64']]]

subdir('cores')
subdir('math')
subdir('reduce')
subdir('array')
subdir('image')
subdir('linalg')
subdir('nn')
subdir('variables')
subdir('random')
subdir('containers')
subdir('sparse')
subdir('quantize')
subdir('strings')
subdir('io')
subdir('lookup')
subdir('logging')
subdir('codecs')
subdir('queues')
subdir('checkpoints')
subdir('data')
subdir('device')
subdir('onnx')

sources += kernel_sources
foreach elem : ['f32', 'f64', 'c64', 'c128', 'i8', 'i16', 'i32', 'i64', 'u8', 'u16', 'u32', 'u64']
  for_elem = []
  foreach entry : typed_sources
    if elem in entry[1]
      for_elem += entry[0]
    endif
  endforeach
  if for_elem.length() > 0
    parts += static_library('kernels_' + elem, for_elem, c_args: '-DELEM=' + elem, kwargs: common)
  endif
endforeach
