kernel_sources += files(
  'blocks.c', 'data_format.c', 'diagonal.c', 'fill.c', 'gather.c', 'join.c', 'pad.c', 'partition.c', 'rearrange.c',
  'reshape.c', 'scatter.c', 'search.c', 'shape.c', 'strided_slice.c', 'unique.c',
)
typed_sources += [[files('search_typed.c'), ['f32', 'f64', 'i32', 'i64', 'u64']]]
