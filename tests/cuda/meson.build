# The plug-in's own files, built against stand_in/ in place of NVIDIA's headers and libraries. It needs no toolkit.
stand_in_common = {'include_directories': include_directories('../..', 'stand_in/include'),
  'implicit_include_directories': false, 'dependencies': [cc.find_library('m'), cc.find_library('dl'), dependency('threads')]}
stand_in_parts = []
foreach build, built : cuda_builds
  stand_in_parts += static_library('kernels_' + build, built, kwargs: stand_in_common,
    c_args: cuda_defines[build] + ['-DFLUSHES_DENORMALS=@0@'.format(build == 'f32')])
endforeach
stand_in = shared_library('stand-in', cuda_host_sources,
  files('stand_in/convolution.c', 'stand_in/cublas.c', 'stand_in/cudnn.c', 'stand_in/gpu.c', 'stand_in/warp.c'),
  name_prefix: '', link_whole: stand_in_parts, link_args: '-Wl,-soname,libcuda.so.1', kwargs: stand_in_common)

unit_tests += files('agreement_test.c', 'device_test.c', 'memory_test.c', 'mid_graph_test.c', 'sharing_test.c')
on_stand_in = {'GDBG_CUDA_PLUGIN': stand_in.full_path(), 'GDBG_TEST_DEVICE': 'GPU:0'}
gpu_only_tests = ['agreement_test', 'device_test', 'memory_test', 'mid_graph_test', 'sharing_test']
gpu_tests = import('fs').read('gpu_tests.txt').split() # those that also run on a real GPU, each after its stage
