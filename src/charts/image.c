#include "src/charts/image.h"

#include "base/file.h"
#include "base/memory.h"
#include "runtime/codecs/png_writer.h"
#include "src/charts/font.h"

enum { SAMPLES = 3, DOT = LETTER_HEIGHT / GLYPH_HEIGHT };

gdbg_status *image_init(struct image *image, int width, int height, const char *title) {
    TRY(NEW(image->samples, (size_t)width * (size_t)height * SAMPLES));
    image->width = width;
    image->height = height;
    image_fill(image, (struct image_box){0, 0, width, height}, PAPER);
    image_write(image, IMAGE_MARGIN, IMAGE_MARGIN + LETTER_HEIGHT / 2, ANCHOR_START, BLACK_INK, title);
    return NULL;
}

void image_free(struct image *image) { free(STEAL(image->samples)); }

void image_fill(struct image *image, struct image_box box, struct rgb colour) {
    for (int y = MAX(box.y, 0); y < MIN(box.y + box.height, image->height); y++) {
        for (int x = MAX(box.x, 0); x < MIN(box.x + box.width, image->width); x++) {
            uint8_t *pixel = image->samples + ((size_t)y * (size_t)image->width + (size_t)x) * SAMPLES;
            pixel[0] = colour.red;
            pixel[1] = colour.green;
            pixel[2] = colour.blue;
        }
    }
}

void image_write(struct image *image, int x, int y, enum anchor anchor, struct rgb colour, const char *text) {
    x -= (int)strnlen(text, IMAGE_WIDTH) * LETTER_WIDTH * (int)anchor / 2;
    y -= LETTER_HEIGHT / 2 - 1;
    for (; *text && x < image->width; text++, x += LETTER_WIDTH) {
        const uint8_t *glyph = font_glyph(*text);
        for (int row = 0; row < GLYPH_HEIGHT; row++) {
            for (int column = 0; column < GLYPH_WIDTH; column++) {
                if (glyph[row] >> (GLYPH_WIDTH - 1 - column) & 1)
                    image_fill(image, (struct image_box){x + column * DOT, y + row * DOT, DOT, DOT}, colour);
            }
        }
    }
}

gdbg_status *image_save(const struct image *image, const char *path) {
    SCOPED(text) png = {0};
    TRY(raster_add_png(&(struct raster){(size_t)image->height, (size_t)image->width, SAMPLES, image->samples}, &png));
    return file_write(path, text_bytes(&png));
}
