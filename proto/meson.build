sources += files('crc32c.c', 'lexer.c', 'message.c', 'record.c', 'text_format.c', 'unused_fields.c', 'wire.c')

schemas = ['checkpoint', 'event', 'example', 'graph', 'meta_graph', 'tensor']
schema_files = []
generated_names = []
foreach schema : schemas
  schema_files += schema + '.proto'
  generated_names += [schema + '.pb-c.c', schema + '.pb-c.h']
endforeach
generated = custom_target('schemas', input: schema_files, output: generated_names,
  command: [find_program('protoc-c'), '--proto_path=@SOURCE_ROOT@', '--c_out=@BUILD_ROOT@', '@INPUT@'])

# As a dependency of every target, the headers are written before anything is compiled.
generated_headers = []
foreach i : range(schemas.length())
  sources += generated[2 * i]
  generated_headers += generated[2 * i + 1]
endforeach
libraries += declare_dependency(sources: generated_headers)
common += {'dependencies': libraries}
