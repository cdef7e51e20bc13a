# The CUDA plug-in. tests/cuda builds the same files against a stand-in.
cuda_conv_sources = files('allocator.c', 'conv.c', 'conv_plan.c', 'descriptor.c', 'fault.c', 'widen.c')
cuda_host_sources = cuda_conv_sources + files('backend.c', 'context.c', 'launch.c', 'product.c', 'uploader.c')
typed = files('kernels/batch_norm_typed.c', 'kernels/layers_typed.c', 'kernels/maps_typed.c', 'kernels/rows_typed.c',
  'kernels/samples_typed.c', 'kernels/sort_typed.c', 'kernels/windows_typed.c')
# The files of kernels, by how they are built: see kernels/kernels.h.
cuda_builds = {
  'f32': typed + files('kernels/casts.c', 'kernels/moves.c', 'kernels/statistics.c', 'kernels/updates_typed.c'),
  'f32_denormal': typed + files('kernels/calibration.c', 'kernels/casts.c', 'kernels/suppression.c'),
  'f64': typed + files('kernels/updates_typed.c'),
}
cuda_defines = {'f32': ['-DELEM=f32'], 'f32_denormal': ['-DELEM=f32', '-DKEEPS_DENORMALS'], 'f64': ['-DELEM=f64']}

has_cuda = false

# A GPU's driver cannot start under the sanitizers.
wanted = get_option('cuda').disable_auto_if(get_option('b_sanitize') != 'none')
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: wanted)
if not nvcc.found()
  subdir_done()
endif

toolkit = import('fs').parent(import('fs').parent(nvcc.full_path()))
toolkit_headers = declare_dependency(compile_args: toolkit == '/usr' ? [] : ['-isystem', toolkit / 'include'])
cuda_libraries = [toolkit_headers, cc.find_library('stdc++', required: wanted)]
cuda_folders = [toolkit / 'lib64', toolkit / 'lib']
foreach name : ['cublas', 'cudnn']
  cuda_libraries += cc.find_library(name, dirs: cuda_folders, required: wanted)
endforeach
# A thread's last error belongs to a copy of CUDA's runtime, and cannot be put back. With a copy of its own, as cuBLAS
# and cuDNN have, the plug-in neither clears nor overwrites that of the program around it.
own_runtime = [cc.find_library('cudart_static', dirs: cuda_folders, required: wanted), cc.find_library('dl'),
  cc.find_library('rt'), dependency('threads')]
# CUDA 12 brought cuBLAS's 64-bit sizes, and cuDNN 9 the kinds of status that are told apart here.
is_recent = cc.compiles('''
  #include <cudnn.h>
  _Static_assert(CUDART_VERSION >= 12000 && CUDNN_MAJOR >= 9, "");
  ''', dependencies: toolkit_headers, name: 'CUDA 12 and cuDNN 9, or later')
is_usable = is_recent
foreach library : cuda_libraries + own_runtime
  is_usable = is_usable and library.found()
endforeach
if not wanted.require(is_usable, error_message: 'it needs CUDA 12 and cuDNN 9, or later').allowed()
  subdir_done()
endif

has_cuda = true

# Meson's own support for CUDA does not follow includes. Code for sm_80 also runs on sm_86 and sm_89, and later GPUs
# compile the PTX. As on the CPU, products are rounded before they are added. 177 is the warning about formulas that a
# file does not use.
nvcc_arguments = ['-x', 'cu', '-c', '@INPUT@', '-o', '@OUTPUT@', '-MD', '-MF', '@DEPFILE@',
  '-I', meson.project_source_root(), '-gencode', 'arch=compute_75,code=[sm_75,sm_80,sm_90,compute_75]',
  '--fmad=false', '-Xcompiler=-fPIC,-fvisibility=hidden',
  '--diag-suppress=177'] + (get_option('werror') ? ['-Werror=all-warnings'] : [])
objects = []
foreach build, built : cuda_builds
  arguments = nvcc_arguments + cuda_defines[build] + ['--ftz=@0@'.format(build == 'f32')]
  objects += generator(nvcc, arguments: arguments, output: '@BASENAME@_' + build + '.o',
    depfile: '@BASENAME@_' + build + '.d').process(built)
endforeach
installed += shared_library('gdbg-cuda', cuda_host_sources, objects, name_prefix: '', install: true,
  install_dir: wheel ? native_folder / 'runtime/cuda' : plugin_folder, install_rpath: toolkit / 'lib64',
  link_args: '-Wl,--exclude-libs=ALL', kwargs: common + {'dependencies': cuda_libraries + own_runtime})
