# Every tests/AREA/*_test.c that a folder lists in `unit_tests` becomes a cmocka program, linked with `support_sources`.
unit_tests = files('layers_test.c')
support_sources = []
foreach area : ['support', 'base', 'runtime', 'kernels', 'formats', 'queues', 'dumps', 'values', 'expr', 'charts', 'cli', 'cuda', 'ui']
  subdir(area)
endforeach

test_deps = [core_dep, dependency('cmocka', include_type: 'system')]
support = static_library('support', support_sources, dependencies: test_deps)
foreach source : unit_tests
  name = import('fs').stem(source)
  test(name, executable(name, source, link_with: support, dependencies: test_deps),
    workdir: meson.project_source_root(), depends: [gdbg, stand_in], timeout: 300)
endforeach

# These use the shared library, as any other program would.
fixture = static_library('fixture', 'library/fixture.c', link_with: support, dependencies: [test_deps, libgdbg_dep])
foreach name : ['callers_test', 'prompt_test', 'session_test', 'wrapper_test']
  program = executable(name, 'library' / name + '.c', link_with: fixture, dependencies: [test_deps, libgdbg_dep])
  test(name, program, workdir: meson.project_source_root(), timeout: 300)
endforeach
