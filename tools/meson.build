# Programs that write pages of the manual from the tables in the code. A test fails while a page is stale.
foreach tool, more : {'write_ops_doc': [], 'write_commands_doc': files('../src/app/arguments.c')}
  program = executable(tool, tool + '.c', 'generated_page.c', more, dependencies: core_dep)
  test(tool, program, args: '--check', workdir: meson.project_source_root())
endforeach
