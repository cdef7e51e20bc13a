// A cursor on the links of a page.
#pragma once

#include "ui/curses/canvas.h"

struct link_cursor {
    size_t row;
    size_t link; // counting from 1 in the row; 0 for none
};

// To the next (1) or previous (-1) link in the first `row_count` rows, and round the end. NotFound if there is none.
MUST_USE gdbg_status *links_step(const struct page *page, size_t row_count, int direction, struct link_cursor *cursor);

// The span of one of a row's links, or NULL.
const struct span *links_span(const struct row *row, size_t link);
// Puts the look's cursor on that link, if the row has it.
void links_mark(const struct row *row, size_t link, struct look *look);
// Adds the command of the link, or nothing.
MUST_USE gdbg_status *links_write(const struct page *page, struct link_cursor cursor, struct text *out);
