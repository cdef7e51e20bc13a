// Moving a cursor through rows of which a window is shown, and the scroll bar.
#pragma once

#include "ui/curses/canvas.h"

struct window {
    size_t top, rows; // as last drawn
};

// How many rows a request moves the cursor down, or up if negative; 0 if it is not one that does.
int64_t scroll_distance(enum request request, size_t window_rows);
// Moves the cursor, and for pages and the wheel the window with it. False if the request is not one that does.
bool scroll_obey(struct window *window, size_t *cursor, size_t count, enum request request);
// Moves the window no more than it takes to show the cursor with a few rows round it.
void scroll_to_cursor(struct window *window, size_t cursor, size_t count);

// Draws nothing if every row is shown.
void scroll_draw_bar(struct canvas *canvas, struct area column, struct window window, size_t count);
