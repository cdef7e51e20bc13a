// Uncompressed bitmaps of 8, 24 or 32 bits. As in TensorFlow, an 8-bit sample is a grey level, whatever the palette.
#include "runtime/codecs/decoders.h"

#include <stdlib.h>

struct __attribute__((packed)) bmp_header {
    char signature[2];
    uint32_t file_size, reserved, pixels_offset, info_size;
    int32_t width, height; // rows go from the bottom up, unless the height is negative
    uint16_t planes, bits_per_pixel;
    uint32_t compression;
};

enum { UNCOMPRESSED = 0, BIT_FIELDS = 3 };

static void convert_pixel(uint8_t *to, int channels, const uint8_t *from, size_t stored) {
    uint8_t rgba[4] = {from[0], from[0], from[0], stored == 4 ? from[3] : 255};
    if (stored >= 3) {
        rgba[0] = from[2];
        rgba[1] = from[1];
    }
    if (stored >= 3 && channels == 1) rgba[0] = (uint8_t)((299 * rgba[0] + 587 * rgba[1] + 114 * rgba[2] + 500) / 1000);
    memcpy(to, rgba, (size_t)channels);
}

gdbg_status *picture_decode_bmp(struct bytes contents, const struct picture_options *options, gdbg_tensor **out) {
    struct bmp_header header;
    if (contents.size < sizeof header) return INVALID("the BMP is cut short in its header");
    memcpy(&header, contents.data, sizeof header);
    if (header.bits_per_pixel != 8 && header.bits_per_pixel != 24 && header.bits_per_pixel != 32) {
        return INVALID("the BMP has %d bits to a pixel, not 8, 24 or 32", header.bits_per_pixel);
    }
    if (header.compression != UNCOMPRESSED && header.compression != BIT_FIELDS) return INVALID("the BMP is compressed");
    size_t stored = header.bits_per_pixel / 8, height = (size_t)llabs(header.height),
           width = (size_t)MAX(header.width, 0);
    size_t row_size = CEIL_DIV(width * stored, 4) * 4;
    if (header.pixels_offset > contents.size || row_size * height > contents.size - header.pixels_offset) {
        return INVALID("the BMP is cut short: %zu bytes are too few for %zu by %zu pixels", contents.size, width,
                       height);
    }
    size_t spare = contents.size - header.pixels_offset - row_size * height;
    if (options->as_tensorflow && spare) return INVALID("the BMP has %zu bytes after its pixels", spare);
    if (options->as_tensorflow && options->channels == 1) return INVALID("channels must be 0, 3 or 4 for a BMP, not 1");
    int channels = options->channels ? options->channels : (int)stored;
    TRY(picture_new(DT_UINT8, (int64_t)height, header.width, channels, out));
    uint8_t *to = (*out)->data;
    for (size_t y = 0; y < height; y++) {
        const char *row = contents.data + header.pixels_offset + (header.height < 0 ? y : height - 1 - y) * row_size;
        for (size_t x = 0; x < width; x++, to += channels)
            convert_pixel(to, channels, (const uint8_t *)row + x * stored, stored);
    }
    return NULL;
}
