sources += files(
  'bmp.c', 'foreign.c', 'jpeg.c', 'npy.c', 'npy_decode.c', 'npy_encode.c', 'npz.c', 'picture.c', 'png.c',
  'png_writer.c', 'pnm.c', 'tensor_proto.c', 'versions.c', 'wav.c',
)
