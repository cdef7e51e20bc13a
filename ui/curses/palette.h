// The colours of each style. They suit dark and light backgrounds alike, and fall back to 8 colours or none.
#pragma once

#include "src/page/page.h"

// What text is drawn on.
enum tone { TONE_PLAIN, TONE_CURSOR, TONE_MATCH, TONE_BAR, TONE_TABS, TONE_ALARM, TONE_COUNT };

// A zeroed one has no colours.
struct palette {
    int colours; // how many the terminal has
};

// In curses's terms.
struct ink {
    unsigned attributes;
    int pair;
};

// Once the terminal is open. It obeys NO_COLOR.
struct palette palette_start(void);
bool palette_shows_pictures(struct palette palette);
struct ink palette_ink(struct palette palette, const struct span *span, enum tone tone);
