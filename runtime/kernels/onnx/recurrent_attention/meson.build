kernel_sources += files(
  'arguments.c', 'attention.c', 'attention_device.c', 'attention_op.c', 'heads.c', 'linear_attention.c',
  'named_activation.c', 'recurrent.c', 'recurrent_device.c', 'rotary.c', 'tables.c',
)
typed_sources += [[files('attention_typed.c', 'named_activation_typed.c', 'recurrent_typed.c'), ['f32', 'f64']]]
