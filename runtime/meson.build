typed_sources = [] # see kernels/meson.build

subdir('threads')
subdir('tensor')
subdir('ops')
subdir('graph')
subdir('state')
subdir('blas')
subdir('codecs')
subdir('kernels')
subdir('checkpoint')
subdir('import')
subdir('export')
subdir('exec')
