#include "ui/curses/palette.h"

#include <curses.h>

enum { OWN = -1, INDEXED_COLOURS = 256 };

struct colour {
    int of_256, of_8;
};

// The shades of 256 are middle tones, which can be read on black and on white.
static const struct {
    struct colour colour;
    attr_t always, without_256;
} styles[STYLE_COUNT] = {
    [STYLE_PLAIN] = {{OWN, OWN}},
    [STYLE_HEADING] = {{OWN, OWN}, A_BOLD},
    [STYLE_QUIET] = {{244, OWN}, A_NORMAL, A_DIM},
    [STYLE_NAME] = {{32, COLOR_CYAN}},
    [STYLE_OP] = {{133, COLOR_MAGENTA}},
    [STYLE_COMMAND] = {{37, COLOR_CYAN}, A_BOLD},
    [STYLE_GOOD] = {{34, COLOR_GREEN}},
    [STYLE_WARNING] = {{166, COLOR_MAGENTA}, A_NORMAL, A_BOLD},
    [STYLE_BAD] = {{197, COLOR_RED}, A_BOLD},
    [STYLE_HIGHLIGHT] = {{OWN, OWN}, A_REVERSE},
};

// These set both colours, and so owe nothing to the terminal's own.
static const struct {
    struct colour background, text, quiet, bad;
    attr_t without_colour;
} tones[TONE_COUNT] = {
    [TONE_CURSOR] = {{24, COLOR_WHITE}, {231, COLOR_BLACK}, {152, COLOR_BLACK}, {217, COLOR_RED}, A_REVERSE},
    [TONE_MATCH] = {{220, COLOR_YELLOW}, {16, COLOR_BLACK}, {16, COLOR_BLACK}, {124, COLOR_RED}, A_BOLD | A_UNDERLINE},
    [TONE_BAR] = {{238, COLOR_BLUE}, {255, COLOR_WHITE}, {248, COLOR_WHITE}, {217, COLOR_YELLOW}, A_REVERSE},
    [TONE_TABS] = {{236, COLOR_BLUE}, {252, COLOR_WHITE}, {246, COLOR_WHITE}, {217, COLOR_YELLOW}, A_NORMAL},
    [TONE_ALARM] = {{124, COLOR_RED}, {231, COLOR_WHITE}, {217, COLOR_WHITE}, {231, COLOR_WHITE}, A_REVERSE | A_BOLD},
};

struct palette palette_start(void) {
    const char *no_color = secure_getenv("NO_COLOR");
    bool coloured = !(no_color && *no_color) && has_colors() && start_color() == OK && use_default_colors() == OK;
    return (struct palette){coloured && COLORS >= 8 ? COLORS : 0};
}

bool palette_shows_pictures(struct palette palette) { return palette.colours >= INDEXED_COLOURS; }

// A terminal with more than 256 colours numbers them by their red, green and blue, except for the first 8.
static int number_of(struct palette palette, struct colour colour) {
    return palette.colours == INDEXED_COLOURS ? colour.of_256 : colour.of_8;
}

static int number_of_rgb(struct palette palette, struct rgb colour) {
    if (!colour.is_set) return OWN;
    if (palette.colours == INDEXED_COLOURS) return rgb_to_256(colour);
    return MAX(colour.red << 16 | colour.green << 8 | colour.blue, 8);
}

static int pair_of(int foreground, int background) {
    return foreground == OWN && background == OWN ? 0 : MAX(alloc_pair(foreground, background), 0);
}

struct ink palette_ink(struct palette palette, const struct span *span, enum tone tone) {
    if ((span->foreground.is_set || span->background.is_set) && palette_shows_pictures(palette)) {
        return (struct ink){
            A_NORMAL, pair_of(number_of_rgb(palette, span->foreground), number_of_rgb(palette, span->background))};
    }
    attr_t attributes = styles[span->style].always;
    if (tone == TONE_PLAIN) {
        if (palette.colours != INDEXED_COLOURS) attributes |= styles[span->style].without_256;
        return (struct ink){attributes,
                            palette.colours ? pair_of(number_of(palette, styles[span->style].colour), OWN) : 0};
    }
    if (span->style == STYLE_HIGHLIGHT) attributes = A_UNDERLINE;
    if (!palette.colours) return (struct ink){attributes | tones[tone].without_colour};
    struct colour text = span->style == STYLE_BAD     ? tones[tone].bad
                         : span->style == STYLE_QUIET ? tones[tone].quiet
                                                      : tones[tone].text;
    return (struct ink){attributes, pair_of(number_of(palette, text), number_of(palette, tones[tone].background))};
}
