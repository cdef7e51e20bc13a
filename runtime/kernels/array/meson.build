kernel_sources += files(
  'combine.c', 'fill.c', 'gather.c', 'join.c', 'move.c', 'pad.c', 'partition.c', 'rearrange.c', 'scatter.c',
  'shape.c', 'strided_slice.c', 'tables.c',
)
typed_sources += [[files('combine_typed.c'), ['f32', 'f64', 'c64', 'c128', 'i32', 'i64', 'u64']]]
