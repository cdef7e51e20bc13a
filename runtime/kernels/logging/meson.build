kernel_sources += files('image_summary.c', 'logging.c', 'summary.c')
