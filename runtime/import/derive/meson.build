sources += files('counting_loop.c', 'derive.c', 'gradient.c', 'rules.c', 'writer.c')
