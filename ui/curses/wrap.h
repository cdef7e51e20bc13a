// Breaks a row of prose into lines between its words, or else a name's scopes.
#pragma once

#include "ui/curses/canvas.h"

// Whether a row can be wrapped without breaking a table's cell: it has no columns, or the first is `name = value`, or
// the last is a sentence that starts within the width.
bool wrap_is_prose(const struct row *row, size_t width);
// At least 1.
size_t wrap_height(const struct row *row, size_t width);
// Draws on the top lines of `*area`, and takes them away. Later lines are indented as the first is, or after columns
// further.
void wrap_draw(struct canvas *canvas, struct area *area, const struct row *row, struct look look);
