subdir('record')
subdir('pairing')

sources += files(
  'comparison.c',
  'diff.c',
  'quantisation.c',
  'repeat_run.c',
  'roles.c',
  'same_feeds.c',
  'trials.c',
  'unpaired.c',
  'verdict.c',
)
