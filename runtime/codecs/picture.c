#include "runtime/codecs/decoders.h"

#include <ctype.h>
#include <inttypes.h>

enum { MOST_PIXELS = 1 << 29 };

enum picture_format picture_format_of(struct bytes contents) {
    static const char *const signatures[] = {
        [PICTURE_PNG] = "\x89PNG\r\n\x1a\n", [PICTURE_JPEG] = "\xff\xd8\xff", [PICTURE_BMP] = "BM"};
    for (size_t format = PICTURE_PNG; format < ARRAY_SIZE(signatures); format++) {
        if (bytes_start_with(contents, bytes_of(signatures[format]))) return (enum picture_format)format;
    }
    bool is_pnm = contents.size > 2 && contents.data[0] == 'P' && contents.data[1] >= '1' && contents.data[1] <= '6' &&
                  isspace((unsigned char)contents.data[2]);
    return is_pnm ? PICTURE_PNM : PICTURE_UNKNOWN;
}

static gdbg_status *refuse(struct bytes contents, const struct picture_options *options) {
    static const struct {
        const char *name, *signature; // of 4 bytes
        size_t offset;
    } lacked[] = {
        {"GIF", "GIF8", 0},  {"TIFF", "II*\0", 0},     {"TIFF", "MM\0*", 0},
        {"WebP", "WEBP", 8}, {"JPEG 2000", "jP  ", 4}, {"JPEG 2000", "\xff\x4f\xff\x51", 0},
    };
    // TensorFlow itself takes only the first of them.
    for (size_t i = 0; i < (options->as_tensorflow ? 1 : ARRAY_SIZE(lacked)); i++) {
        if (contents.size >= lacked[i].offset + 4 &&
            memcmp(contents.data + lacked[i].offset, lacked[i].signature, 4) == 0)
            return status_new(GDBG_UNIMPLEMENTED, "gdbg cannot decode a %s; convert the picture to PNG",
                              lacked[i].name);
    }
    return INVALID("the %zu bytes are not a PNG, JPEG%s picture", contents.size,
                   options->as_tensorflow ? " or BMP" : ", BMP or PNM");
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
    case PICTURE_PNM:
        if (options->as_tensorflow) return refuse(contents, options);
        TRY(picture_decode_pnm(contents, options, &picture));
        break;
    default: return refuse(contents, options);
    }
    *out = STEAL(picture);
    return NULL;
}
