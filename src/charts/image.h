// A chart in pixels, for saving as a PNG file.
#pragma once

#include "base/status.h"
#include "src/page/screen.h"

#define PAPER RGB(255, 255, 255)
#define BLACK_INK RGB(40, 40, 40)
#define GREY_INK RGB(130, 130, 130)
#define GRID_INK RGB(230, 230, 230)
#define BLUE_INK RGB(30, 110, 180)
#define RED_INK RGB(215, 40, 40)

enum { IMAGE_WIDTH = 1000, IMAGE_HEIGHT = 600, IMAGE_MARGIN = 20, LETTER_WIDTH = 12, LETTER_HEIGHT = 16 };

struct image_box {
    int x, y, width, height;
};

struct image {
    int width, height;
    uint8_t *samples; // red, green and blue
};

// Blank paper with a title in its top margin, which ends at IMAGE_TOP.
enum { IMAGE_TOP = IMAGE_MARGIN + 2 * LETTER_HEIGHT };
MUST_USE gdbg_status *image_init(struct image *image, int width, int height, const char *title);
void image_free(struct image *image);

// What falls outside the image is dropped.
void image_fill(struct image *image, struct image_box box, struct rgb colour);
// `y` is the middle of the letters. Only ASCII can be written.
enum anchor { ANCHOR_START, ANCHOR_MIDDLE, ANCHOR_END };
void image_write(struct image *image, int x, int y, enum anchor anchor, struct rgb colour, const char *text);

// Replaces `path` in one step.
MUST_USE gdbg_status *image_save(const struct image *image, const char *path);
