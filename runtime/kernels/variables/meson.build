kernel_sources += files('access.c', 'optimizer.c', 'updates.c', 'variables.c')
typed_sources += [[files('optimizer_typed.c'), ['f32', 'f64', 'c64', 'c128']]]
