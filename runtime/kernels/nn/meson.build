kernel_sources += files(
  'batch_norm.c', 'conv.c', 'ctc_decode.c', 'ctc_loss.c', 'einsum.c', 'lrn.c', 'lstm.c', 'matmul.c', 'pooling.c',
  'softmax.c', 'window_attrs.c',
)
