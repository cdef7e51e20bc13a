// The letters that images are labelled with.
#pragma once

#include <stdint.h>

enum { GLYPH_WIDTH = 5, GLYPH_HEIGHT = 8 };

// A byte for each row from the top, the leftmost dot in bit 4. A character that the font lacks is a question mark.
const uint8_t *font_glyph(char character);
