sources += files('crc32c.c', 'lexer.c', 'message.c', 'record.c', 'text_format.c', 'unused_fields.c', 'wire.c')

# protobuf-c reads and writes the messages of `unpacked_schemas`. Of the others, only the fields' numbers are used.
unpacked_schemas = ['checkpoint', 'event', 'example', 'graph', 'meta_graph', 'onnx', 'tensor']
schemas = unpacked_schemas + ['debug_event', 'debug_info']
schema_files = []
generated_names = []
# As a dependency of every target, the headers are written before anything is compiled.
generated_headers = []
awk = find_program('awk')
foreach schema : schemas
  schema_files += schema + '.proto'
  generated_names += [schema + '.pb-c.c', schema + '.pb-c.h']
  generated_headers += custom_target(input: ['field_numbers.awk', schema + '.proto'], output: schema + '.fields.h',
    command: [awk, '-f', '@INPUT0@', '@INPUT1@'], capture: true)
endforeach
generated = custom_target('schemas', input: schema_files, output: generated_names,
  command: [find_program('protoc-c'), '--proto_path=@SOURCE_ROOT@', '--c_out=@BUILD_ROOT@', '@INPUT@'])

foreach i : range(unpacked_schemas.length())
  sources += generated[2 * i]
  generated_headers += generated[2 * i + 1]
endforeach
libraries += declare_dependency(sources: generated_headers)
common += {'dependencies': libraries}
