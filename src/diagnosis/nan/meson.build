sources += files(
  'across_runs.c',
  'cause.c',
  'clues.c',
  'origins.c',
  'rules.c',
  'subject.c',
  'why.c',
)
