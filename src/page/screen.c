#include "src/page/screen.h"

#include <langinfo.h>
#include <string.h>

enum { FIRST_OF_CUBE = 16, CUBE_SIDE = 6, FIRST_GREY = 232, GREY_COUNT = 24 };

// The cube's levels are 0, 95, 135, 175, 215 and 255.
static int cube_step(int level) { return level < 48 ? 0 : level < 115 ? 1 : (level - 35) / 40; }

static int cube_level(int step) { return step ? 55 + 40 * step : 0; }

static int squared_distance(struct rgb colour, int red, int green, int blue) {
    red -= colour.red;
    green -= colour.green;
    blue -= colour.blue;
    return red * red + green * green + blue * blue;
}

uint8_t rgb_to_256(struct rgb colour) {
    int red = cube_step(colour.red), green = cube_step(colour.green), blue = cube_step(colour.blue);
    // The greys are 8, 18, ... 238.
    int grey = ((colour.red + colour.green + colour.blue) / 3 - 3) / 10;
    if (grey >= GREY_COUNT) grey = GREY_COUNT - 1;
    int grey_level = 8 + 10 * grey;
    bool grey_is_nearer = squared_distance(colour, grey_level, grey_level, grey_level) <
                          squared_distance(colour, cube_level(red), cube_level(green), cube_level(blue));
    return (uint8_t)(grey_is_nearer ? FIRST_GREY + grey : FIRST_OF_CUBE + (red * CUBE_SIDE + green) * CUBE_SIDE + blue);
}

bool locale_is_utf8(void) {
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0; // NOLINT(concurrency-mt-unsafe): the locale is set only at start
}
