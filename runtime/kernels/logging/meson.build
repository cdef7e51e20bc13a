kernel_sources += files('audio_summary.c', 'image_summary.c', 'logging.c', 'summary.c')
