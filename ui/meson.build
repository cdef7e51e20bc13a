sources += files(
  'console.c',
  'input.c',
  'journal.c',
  'line_editor.c',
  'pager.c',
  'readline.c',
)
libraries += dependency('readline', include_type: 'system')
subdir('curses')
