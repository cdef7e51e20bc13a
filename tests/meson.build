# Every tests/AREA/*_test.c that a folder lists in `unit_tests` becomes a cmocka program, linked with `support_sources`.
unit_tests = files('layers_test.c', 'op_names_test.c', 'type_tags_test.c')
support_sources = []
foreach area : ['support', 'base', 'runtime', 'kernels', 'formats', 'queues', 'dumps', 'values', 'expr', 'charts', 'cli', 'diagnosis', 'compare', 'cuda', 'ui']
  subdir(area)
endforeach

test_deps = [core_dep, dependency('cmocka', include_type: 'system')]
support = static_library('support', support_sources, dependencies: test_deps)
foreach source : unit_tests
  name = import('fs').stem(source)
  program = executable(name, source, link_with: support, dependencies: test_deps,
    link_depends: name in gpu_only_tests ? stand_in : [])
  settings = {'workdir': meson.project_source_root(), 'depends': [gdbg, stand_in], 'timeout': 300}
  test(name, program, env: name in gpu_only_tests ? on_stand_in : {}, kwargs: settings)
  if name in gpu_tests and name not in gpu_only_tests
    test(name + '_on_gpu', program, env: on_stand_in, kwargs: settings)
  endif
endforeach

# For the test on a real GPU.
executable('many_runs', 'cuda/on_gpu/many_runs.c', objects: gdbg.extract_objects(program_sources), dependencies: core_dep,
  link_args: '-Wl,--wrap=main')

# For tools/fill_onnx_cases.py.
executable('write_onnx_runs', 'kernels/write_onnx_runs.c', link_with: support, dependencies: test_deps)

# cuDNN has planned for a GPU that is not there since 9.8.
if has_cuda and cc.has_header_symbol('cudnn.h', 'CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR', dependencies: toolkit_headers)
  program = executable('cudnn_test', 'cuda/cudnn/cudnn_test.c', 'cuda/cudnn/described_gpu.c', cuda_conv_sources,
    link_with: support, dependencies: [test_deps, cuda_libraries, cc.find_library('cudart', dirs: cuda_folders)],
    link_args: '-Wl,--wrap=cudnnBackendSetAttribute')
  test('cudnn_test', program, timeout: 300)
endif

# These use the shared library, as any other program would.
fixture = static_library('fixture', 'library/fixture.c', link_with: support, dependencies: [test_deps, libgdbg_dep])
foreach name : ['callers_test', 'fork_test', 'front_end_test', 'prompt_test', 'session_test', 'wrapper_test']
  program = executable(name, 'library' / name + '.c', link_with: fixture, dependencies: [test_deps, libgdbg_dep])
  test(name, program, workdir: meson.project_source_root(), timeout: 300)
endforeach

# This one holds the whole program, and stands between it and the calls that can fail.
wrapped = []
foreach name : ['main', 'memory_limit_admits', 'pthread_create', 'writev', 'openat64', 'mkdir', 'mkdirat', 'mkdtemp',
  'linkat', 'rename', 'fopen64', 'fclose']
  wrapped += '-Wl,--wrap=' + name
endforeach
program = executable('faults_test', 'faults/faults_test.c', 'faults/injection.c', objects: gdbg.extract_objects(program_sources),
  link_with: support, dependencies: test_deps, link_args: wrapped)
test('faults_test', program, timeout: 300)

subdir('fuzz')
foreach name, program_sources : sandboxed_tests
  program = executable(name, program_sources, link_with: fuzz_targets, dependencies: sandboxed)
  test(name, program, workdir: meson.project_source_root(), timeout: 300)
endforeach
