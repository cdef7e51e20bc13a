sources += files('bmp.c', 'jpeg.c', 'picture.c', 'png.c', 'png_writer.c', 'wav.c')
