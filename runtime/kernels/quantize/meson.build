kernel_sources += files('channels.c', 'fake_quant.c', 'quantize.c')
typed_sources += [[files('round_trip_typed.c'), ['f32', 'f64']]]
