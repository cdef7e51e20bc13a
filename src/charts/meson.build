sources += files('font.c', 'image.c', 'line_chart.c', 'scale.c')
