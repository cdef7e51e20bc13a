kernel_sources += files(
  'blocks.c', 'channels.c', 'combine.c', 'diagonal.c', 'fake_quant.c', 'fill.c', 'gather.c', 'join.c', 'move.c',
  'pad.c', 'partition.c', 'quantize.c', 'ragged.c', 'rearrange.c', 'reshape.c', 'scatter.c', 'search.c', 'sets.c',
  'shape.c', 'sparse.c', 'sparse_arrange.c', 'sparse_math.c', 'sparse_tensor.c', 'strided_slice.c',
  'unique.c',
)
typed_sources += [[files('combine_typed.c'), ['f32', 'f64', 'c64', 'c128', 'i32', 'i64', 'u64']]]
typed_sources += [[files('search_typed.c'), ['f32', 'f64', 'i32', 'i64', 'u64']]]
typed_sources += [[files('round_trip_typed.c'), ['f32', 'f64']]]
