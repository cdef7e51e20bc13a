sources += files(
  'npy.c',
  'npy_decode.c',
  'npy_encode.c',
  'npz.c',
)
subdir('format')
subdir('read')
subdir('write')
