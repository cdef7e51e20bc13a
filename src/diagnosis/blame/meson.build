sources += files(
  'container_items.c',
  'follow.c',
  'follow_containers.c',
  'follow_hidden.c',
  'follow_pipelines.c',
  'follow_shapes.c',
  'follow_trials.c',
)
