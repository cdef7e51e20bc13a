sources += files(
  'across_runs.c',
  'bystanders.c',
  'cause.c',
  'clues.c',
  'harm.c',
  'origins.c',
  'rules.c',
  'subject.c',
  'why.c',
)
