kernel_sources += files(
  'as_string.c', 'base64.c', 'hashing.c', 'join.c', 'regex.c', 'split.c', 'string_tools.c', 'strings.c', 'unicode.c',
)
libraries += [cc.find_library('farmhash'), dependency('icu-uc', include_type: 'system')]

# RE2's compiler flags are for C++ alone. The releases that use Abseil need C++17.
re2 = dependency('re2', include_type: 'system')
parts += static_library('re2_glue', 're2_glue.cc', override_options: 'cpp_std=gnu++17',
  gnu_symbol_visibility: 'inlineshidden', kwargs: common + {'dependencies': re2})
libraries += re2.partial_dependency(link_args: true)
