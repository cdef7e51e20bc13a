kernel_sources += files('audio.c', 'pictures.c')
