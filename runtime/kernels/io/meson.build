kernel_sources += files(
  'as_string.c', 'base64.c', 'csv.c', 'data_file.c', 'decode.c', 'example.c', 'feature.c', 'files.c', 'hashing.c',
  'image_summary.c', 'join.c', 'lookup.c', 'lookup_file.c', 'lookup_table.c', 'reader.c', 'reader_formats.c',
  'regex.c', 'split.c', 'string_tools.c', 'strings.c', 'summary.c', 'tables.c', 'unicode.c',
)
libraries += [dependency('zlib', include_type: 'system'), cc.find_library('farmhash')]
