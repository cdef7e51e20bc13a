sources += files('contrib.c', 'control.c', 'dialects.c', 'elementwise.c', 'nn.c', 'quantize.c', 'recurrent_attention.c',
  'reduce.c', 'shapes.c', 'signal_image.c', 'text.c')
