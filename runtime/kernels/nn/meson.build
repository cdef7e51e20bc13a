kernel_sources += files(
  'batch_norm.c', 'conv.c', 'ctc_decode.c', 'ctc_loss.c', 'lrn.c', 'lstm.c', 'pooling.c', 'products/einsum.c',
  'products/matmul.c', 'softmax.c', 'window_attrs.c',
)
