kernel_sources += files('arithmetic.c', 'channels.c', 'codes.c', 'fake_quant.c', 'quantize.c', 'recode.c')
typed_sources += [[files('round_trip_typed.c'), ['f32', 'f64']]]
