kernel_sources += files(
  'batch_norm.c', 'conv.c', 'ctc_decode.c', 'ctc_loss.c', 'cudnn_layout.c', 'einsum.c', 'fractional.c', 'fusion.c',
  'lrn.c', 'matmul.c', 'pooling.c', 'softmax.c', 'window_attrs.c',
)
typed_sources += [[files('gru_typed.c', 'lstm_typed.c'), ['f32']]]
typed_sources += [[files('cudnn_rnn_typed.c'), ['f32', 'f64']]]
typed_sources += [[files('fractional_typed.c'), ['f32', 'f64', 'i32', 'i64']]]
typed_sources += [[files('dilation_typed.c'), ['f32', 'f64', 'i32', 'i64', 'u64', 'i8', 'u8', 'i16', 'u16', 'u32']]]
