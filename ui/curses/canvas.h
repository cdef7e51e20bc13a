// Draws rows on the terminal, and remembers what a click on each place would ask for.
#pragma once

#include "base/regex.h"
#include "ui/curses/area.h"
#include "ui/curses/keys.h"
#include "ui/curses/palette.h"

// A request, with what the mouse or a prompt adds to it.
struct order {
    enum request request;
    const char *argument; // may be NULL
    size_t row, column;
};

struct canvas {
    struct palette palette;
    bool utf8;
    VEC(struct click_target {
        struct area area;
        enum request request;
        size_t argument; // where it starts in `arguments`, plus one; 0 for none
    }) targets;
    struct text arguments;
};

// Once the terminal is open.
struct canvas canvas_start(void);
void canvas_free(struct canvas *canvas);

struct area canvas_whole(void);
// Starts an empty picture, which reaches the terminal with canvas_show.
void canvas_clear(struct canvas *canvas);
// The cursor is shown at `caret`, unless that is empty.
void canvas_show(struct area caret);

// A zeroed one draws a whole row plainly. Offsets are in the row's text.
struct look {
    enum tone tone;
    size_t begin, end;               // the part to draw; an end of 0 is the row's
    size_t cursor_begin, cursor_end; // a part in TONE_CURSOR
    const struct regex *matches;     // whose matches are in TONE_MATCH
    enum request links;              // what a click on a link asks for; REQUEST_FOLLOW's are underlined
};

// Fills the first row of `line`. What does not fit gives way to an ellipsis.
void canvas_row(struct canvas *canvas, struct area line, const struct row *row, struct look look);
void canvas_text(struct canvas *canvas, struct area line, enum style style, enum tone tone, const char *text);
// Repeats one character, quietly.
void canvas_fill(struct canvas *canvas, struct area area, const char *character);

// Of targets that overlap, the last one counts.
void canvas_add_target(struct canvas *canvas, struct area area, enum request request);
// REQUEST_POINT where there is no target. The argument lasts until canvas_clear.
struct order canvas_order_at(const struct canvas *canvas, size_t row, size_t column);
