// A window on a tensor of any size and rank: two of its axes as rows and columns, and a cursor. Drawing costs only the
// cells that are shown. A twin is shown on the right, at the same place, and the elements that differ are marked.
#pragma once

#include "base/regex.h"
#include "src/page/page.h"

#include <stdatomic.h>

struct grid;
struct value_topic;

// The grid keeps its own reference to the value.
MUST_USE gdbg_status *grid_new(const struct value_topic *topic, struct grid **out);
void grid_free(struct grid *grid);
DEFINE_AUTO(grid, grid_free)

// The link of the tensor that it shows, and when that was computed; NULL for the result of an expression.
const char *grid_link(const struct grid *grid, uint64_t *time);
int grid_rank(const struct grid *grid);
bool grid_has_twin(const struct grid *grid);
bool grid_is_finite(const struct grid *grid);
size_t grid_byte_size(const struct grid *grid);

// Moving. The cursor stops at the edges.

void grid_move(struct grid *grid, int64_t rows, int64_t columns);
// Moves the window too.
void grid_scroll(struct grid *grid, int64_t rows);
// Steps through the planes along one of the other axes. At its end, those before it move on.
void grid_turn_page(struct grid *grid, int direction);
// Makes that another axis.
void grid_change_turning_axis(struct grid *grid);
// Lays the next axis that is free along the rows or the columns; if there is none, the two change places.
void grid_change_axis(struct grid *grid, bool of_rows);
// "[i,j]" or "i,j"; negative indices count from the end.
MUST_USE gdbg_status *grid_go_to(struct grid *grid, const char *indices);
// To the next (1) or previous (-1) element whose text matches, or without a regex that is NaN or Inf, or differs from
// its twin. It goes round the end, and is NotFound if there is none.
MUST_USE gdbg_status *grid_find(struct grid *grid, const struct regex *regex, int direction,
                                const atomic_bool *interrupt);
// To the first such NaN or Inf, unless it is on one or there is none.
void grid_go_to_bad(struct grid *grid, const atomic_bool *interrupt);
// To the cell that grid_draw last put at that place.
void grid_point_at(struct grid *grid, size_t row, size_t column);

// "[lo,hi]" or "[[lo,hi],[lo,hi]]"; "" highlights nothing.
MUST_USE gdbg_status *grid_highlight(struct grid *grid, const char *ranges);

// Drawing.

// The name, the statistics, and which plane is shown.
void grid_draw_heading(const struct grid *grid, size_t width, struct page *page);

struct grid_cursor {
    size_t row, begin, end; // among the rows that were added, and offsets in its text
    size_t top, row_count;  // the first row that is shown, of how many
};
// Adds at most `height` rows, scrolled to show the cursor.
struct grid_cursor grid_draw(struct grid *grid, size_t width, size_t height, struct page *page);

// "[2,5] = 0.1234567", with all its digits.
void grid_describe_cursor(const struct grid *grid, struct text *out);
// The subscripts of the plane that is shown, "[3,:,:]"; nothing if that is the whole tensor, or it is a slice already.
void grid_write_plane(const struct grid *grid, struct text *out);
