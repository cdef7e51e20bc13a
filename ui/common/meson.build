sources += files(
  'console.c',
  'line_editor.c',
  'message_log.c',
  'signals.c',
)
libraries += dependency('readline', include_type: 'system')
