kernel_sources += files(
  'csv.c', 'data_file.c', 'decode.c', 'example.c', 'feature.c', 'files.c', 'reader.c', 'reader_formats.c',
  'sequence_example.c',
)
libraries += dependency('zlib', include_type: 'system')
