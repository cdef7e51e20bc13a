kernel_sources += files('ranking.c', 'reductions.c', 'tables.c', 'unique.c')
typed_sources += [[files('ranking_typed.c'), ['f32', 'f64']]]
