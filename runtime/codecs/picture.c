#include "runtime/codecs/decoders.h"

#include <inttypes.h>

enum { MOST_PIXELS = 1 << 29 };

enum picture_format picture_format_of(struct bytes contents) {
    static const char *const signatures[] = {[PICTURE_PNG] = "\x89PNG\r\n\x1a\n",
                                             [PICTURE_JPEG] = "\xff\xd8\xff",
                                             [PICTURE_BMP] = "BM",
                                             [PICTURE_GIF] = "GIF8"};
    for (size_t format = PICTURE_PNG; format < ARRAY_SIZE(signatures); format++) {
        if (bytes_start_with(contents, bytes_of(signatures[format]))) return (enum picture_format)format;
    }
    return PICTURE_UNKNOWN;
}

gdbg_status *picture_new(enum dtype dtype, int64_t height, int64_t width, int channels, gdbg_tensor **out) {
    if (height <= 0 || width <= 0 || height >= MOST_PIXELS / width) {
        return INVALID("a picture cannot be %" PRId64 " pixels wide and %" PRId64 " high", width, height);
    }
    return tensor_new(dtype, SHAPE(height, width, channels), out);
}

gdbg_status *picture_decode(struct bytes contents, const struct picture_options *options, gdbg_tensor **out) {
    AUTO(gdbg_tensor) picture = NULL;
    switch (picture_format_of(contents)) {
    case PICTURE_PNG: TRY(picture_decode_png(contents, options, &picture)); break;
    case PICTURE_JPEG: TRY(picture_decode_jpeg(contents, options, &picture)); break;
    case PICTURE_BMP: TRY(picture_decode_bmp(contents, options, &picture)); break;
    case PICTURE_GIF: return status_new(GDBG_UNIMPLEMENTED, "gdbg cannot decode a GIF; convert the picture to PNG");
    default: return INVALID("the %zu bytes are not a PNG, JPEG or BMP picture", contents.size);
    }
    *out = STEAL(picture);
    return NULL;
}
