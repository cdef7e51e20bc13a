kernel_sources += files(
  'blend.c', 'choices.c', 'decoder.c', 'grid.c', 'resize.c', 'resize_plan.c', 'suppression.c', 'tables.c', 'transforms.c',
  'windows.c',
)
typed_sources += [[files('regions_typed.c'), ['f32', 'f64']]]
