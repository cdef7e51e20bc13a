# sandbox.c stands in for these functions, in these programs alone.
wrapped = ['buffer_acquire', 'crc32c_matches', 'file_write', 'folder_create', 'folder_list', 'glob64', 'mapped_file_open',
  'memory_limit_admits', 'new_file_open']
sandboxed = declare_dependency(link_args: '-Wl,--wrap=' + ',--wrap='.join(wrapped), dependencies: test_deps,
  link_with: support,
  link_whole: static_library('sandbox', 'sandbox.c', 'watchdog.c', dependencies: test_deps))
fuzz_targets = static_library('fuzz_targets', 'archive.c', 'fuzzer.c', 'graph_target.c', 'mutate.c', 'phrases.c',
  'session_targets.c', 'targets.c', 'value_targets.c', dependencies: test_deps)

sandboxed_tests = {'corpus_test': files('corpus_test.c'), 'sweep_test': files('sweep_test.c')}

if cc.get_id() == 'clang'
  executable('fuzzer', link_whole: fuzz_targets, link_args: '-fsanitize=fuzzer', dependencies: sandboxed,
    build_by_default: false)
endif
