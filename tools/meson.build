write_ops_doc = executable('write_ops_doc', 'write_ops_doc.c', dependencies: core_dep)
test('ops_doc_is_fresh', write_ops_doc, args: '--check', workdir: meson.project_source_root())
