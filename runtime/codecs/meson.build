sources += files('bmp.c', 'jpeg.c', 'picture.c', 'png.c', 'wav.c')
