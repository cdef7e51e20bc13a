# Programs that write pages of the manual from the tables in the code. A test fails while a page is stale.
foreach tool, more : {'write_ops_doc': [], 'write_keys_doc': [], 'write_commands_doc': files('../ui/program/arguments.c')}
  program = executable(tool, tool + '.c', 'generated_page.c', more, dependencies: core_dep)
  test(tool, program, args: '--check', workdir: meson.project_source_root())
endforeach

# And those that write what is installed beside the program.
writers = {}
foreach tool : ['write_man_page', 'write_completion']
  writers += {tool: executable(tool, tool + '.c', '../ui/program/arguments.c', dependencies: core_dep)}
endforeach
foreach page : [
  ['gdbg.1', writers['write_man_page'], get_option('mandir') / 'man1'],
  ['gdbg', [writers['write_completion'], 'bash'], get_option('datadir') / 'bash-completion/completions'],
  ['_gdbg', [writers['write_completion'], 'zsh'], get_option('datadir') / 'zsh/site-functions'],
]
  installed += custom_target('installed_' + page[0], output: page[0], command: page[1], capture: true, install: true,
    install_dir: page[2])
endforeach
