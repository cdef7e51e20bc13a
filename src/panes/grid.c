#include "src/panes/grid.h"

#include "base/number.h"
#include "runtime/tensor/convert.h"
#include "src/views/columns.h"
#include "src/views/elements.h"
#include "src/views/ranges.h"
#include "src/views/value_view.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { GAP = 2, WIDEST_CELL = 32, SAMPLED = 500, BLOCK = 1024 };

// It holds nothing of the model or the dump, which may go before it does.
struct grid {
    gdbg_tensor *tensor;
    gdbg_tensor *twin; // may be NULL
    double slack;      // between elements that agree
    struct row title, type, health, moments, twin_title, facts[2];
    bool is_finite, is_slice;
    uint64_t time;
    struct ranges ranges;
    char *ranges_text;
    size_t in_ranges;

    size_t cursor;             // the element's place in the tensor
    int row_axis, column_axis; // from rank 2 up; a vector is folded into rows of `fold` cells instead
    int turning_axis;          // from rank 3 up
    size_t fold;
    size_t top, left, label_width, cell_width;
    size_t twin_start; // the column
};

// One direction of the plane that is shown.
struct extent {
    size_t size, stride, at;
};

static struct extent axis_extent(const struct grid *grid, int axis) {
    const struct shape *shape = &grid->tensor->shape;
    size_t size = (size_t)shape->dims[axis], stride = shape_span(shape, axis + 1, shape->rank);
    return (struct extent){size, stride, grid->cursor / stride % size};
}

// These two need a tensor that has elements.
static struct extent rows_of(const struct grid *grid) {
    if (grid->tensor->shape.rank >= 2) return axis_extent(grid, grid->row_axis);
    return (struct extent){CEIL_DIV(grid->tensor->count, grid->fold), grid->fold, grid->cursor / grid->fold};
}

static struct extent columns_of(const struct grid *grid) {
    if (grid->tensor->shape.rank >= 2) return axis_extent(grid, grid->column_axis);
    return (struct extent){MIN(grid->fold, grid->tensor->count), 1, grid->cursor % grid->fold};
}

// Past the end of the tensor in the last row of a folded vector.
static size_t element_at(const struct grid *grid, size_t row, size_t column) {
    struct extent rows = rows_of(grid), columns = columns_of(grid);
    return grid->cursor + (row - rows.at) * rows.stride + (column - columns.at) * columns.stride;
}

// Floats are rounded so that many fit; the one under the cursor is also given in full.
static void write_cell(const gdbg_tensor *tensor, size_t index, struct text *out) {
    text_truncate(out, 0);
    if (dtype_is_float(tensor->dtype))
        text_add(out, NUMBER_BRIEF(tensor_double_at(tensor, index)));
    else
        element_write(tensor, index, out);
}

static size_t index_width(size_t count) { return (size_t)snprintf(NULL, 0, "%zu", count - 1); }

static void measure_cells(struct grid *grid) {
    const gdbg_tensor *tensor = grid->tensor;
    SCOPED(text) cell = {0};
    for (size_t i = 0; i < MIN(tensor->count, SAMPLED); i++) {
        write_cell(tensor, tensor->count <= SAMPLED ? i : tensor->count / SAMPLED * i + i % (tensor->count / SAMPLED),
                   &cell);
        grid->cell_width = MAX(grid->cell_width, MIN(cell.size, WIDEST_CELL));
    }
}

static void write_heading(struct grid *grid, const struct value_topic *topic) {
    const struct dump_entry *entry = &topic->tensor.entry;
    const struct node *node = entry->tensor.node;
    if (node) {
        row_add_tensor_name(&grid->title, &topic->tensor);
        row_add(&grid->title, STYLE_NAME, "%s", topic->slice ? topic->slice : "");
        row_add_place(&grid->title, node, topic->tensor.iteration);
        row_add(&grid->type, STYLE_OP, "%s  ", node->op->name);
    }
    row_add(&grid->type, STYLE_QUIET, "%s %s", dtype_name(grid->tensor->dtype), SHAPE_TEXT(&grid->tensor->shape));
    if (!dtype_is_numeric(grid->tensor->dtype)) return;
    row_add_health_bar(&grid->health, entry, 10);
    row_add(&grid->health, STYLE_PLAIN, "  ");
    row_add_counts(&grid->health, entry);
    row_add_moments(&grid->moments, entry);
}

static void take_twin(struct grid *grid, const struct value_topic *topic) {
    const struct value_twin *twin = topic->twin;
    grid->twin = tensor_retain(twin->tensor.value);
    grid->slack = twin->slack;
    grid->cursor = twin->worst < grid->tensor->count ? twin->worst : 0;
    row_add_tensor_name(&grid->twin_title, &twin->tensor);
    for (size_t side = 0; side < ARRAY_SIZE(grid->facts); side++) {
        const struct dump_entry *entry = side ? &twin->tensor.entry : &topic->tensor.entry;
        row_add(&grid->facts[side], STYLE_OP, "%s  ", entry->tensor.node->op->name);
        row_add_type(&grid->facts[side], entry);
        row_add(&grid->facts[side], STYLE_PLAIN, "  ");
        row_add_health(&grid->facts[side], entry);
    }
}

gdbg_status *grid_new(const struct value_topic *topic, struct grid **out) {
    AUTO(grid) grid = NULL;
    TRY(NEW(grid, 1));
    const struct shown_tensor *shown = &topic->tensor;
    int rank = shown->value->shape.rank;
    *grid = (struct grid){tensor_retain(shown->value),
                          .is_finite = stats_are_finite(&shown->entry.stats),
                          .is_slice = topic->slice != NULL,
                          .time = shown->entry.time,
                          .row_axis = rank - 2,
                          .column_axis = rank - 1,
                          .turning_axis = rank - 3,
                          .fold = 1};
    if (rank > 2 && shown->value->shape.dims[rank - 3] == 1) grid_change_turning_axis(grid);
    write_heading(grid, topic);
    if (topic->twin) take_twin(grid, topic);
    measure_cells(grid);
    if (topic->ranges) TRY(grid_highlight(grid, topic->ranges));
    *out = STEAL(grid);
    return NULL;
}

void grid_free(struct grid *grid) {
    if (!grid) return;
    tensor_release(grid->tensor);
    tensor_release(grid->twin);
    row_free(&grid->title);
    row_free(&grid->type);
    row_free(&grid->twin_title);
    for (size_t side = 0; side < ARRAY_SIZE(grid->facts); side++) row_free(&grid->facts[side]);
    row_free(&grid->health);
    row_free(&grid->moments);
    ranges_free(&grid->ranges);
    free(grid->ranges_text);
    free(grid);
}

const char *grid_link(const struct grid *grid, uint64_t *time) {
    *time = grid->time;
    return grid->title.spans.count ? span_link(&grid->title, grid->title.spans.items) : NULL;
}

int grid_rank(const struct grid *grid) { return grid->tensor->shape.rank; }

bool grid_has_twin(const struct grid *grid) { return grid->twin != NULL; }

bool grid_is_finite(const struct grid *grid) { return grid->is_finite; }

size_t grid_byte_size(const struct grid *grid) {
    return tensor_size(grid->tensor) + (grid->twin ? tensor_size(grid->twin) : 0);
}

// Moving

static size_t moved(struct extent extent, int64_t distance) {
    if (distance < 0) return extent.at - MIN((size_t)-distance, extent.at);
    return extent.at + MIN((size_t)distance, extent.size - 1 - extent.at);
}

void grid_move(struct grid *grid, int64_t rows, int64_t columns) {
    if (!grid->tensor->count) return;
    size_t index = element_at(grid, moved(rows_of(grid), rows), moved(columns_of(grid), columns));
    grid->cursor = MIN(index, grid->tensor->count - 1);
}

void grid_scroll(struct grid *grid, int64_t rows) {
    if (!grid->tensor->count) return;
    grid->top = moved((struct extent){rows_of(grid).size, .at = grid->top}, rows);
    grid_move(grid, rows, 0);
}

static bool is_shown(const struct grid *grid, int axis) { return axis == grid->row_axis || axis == grid->column_axis; }

void grid_turn_page(struct grid *grid, int direction) {
    for (int axis = grid->turning_axis; axis >= 0 && grid->tensor->count; axis--) {
        if (is_shown(grid, axis)) continue;
        struct extent extent = axis_extent(grid, axis);
        size_t next = (extent.at + (direction > 0 ? 1 : extent.size - 1)) % extent.size;
        grid->cursor += (next - extent.at) * extent.stride;
        if (direction > 0 ? next > extent.at : next < extent.at) return;
    }
}

// The next axis in a direction that is not shown and has more than one position, or -1.
static int next_free_axis(const struct grid *grid, int from, int direction) {
    const struct shape *shape = &grid->tensor->shape;
    for (int distance = 1; distance <= shape->rank; distance++) {
        int axis = (from + shape->rank + direction * distance) % shape->rank;
        if (!is_shown(grid, axis) && shape->dims[axis] > 1) return axis;
    }
    return -1;
}

void grid_change_turning_axis(struct grid *grid) {
    int axis = grid->tensor->shape.rank > 2 ? next_free_axis(grid, grid->turning_axis, -1) : -1;
    if (axis >= 0) grid->turning_axis = axis;
}

void grid_change_axis(struct grid *grid, bool of_rows) {
    if (grid->tensor->shape.rank < 2) return;
    int *axis = of_rows ? &grid->row_axis : &grid->column_axis, *other = of_rows ? &grid->column_axis : &grid->row_axis;
    int earlier = *axis, next = next_free_axis(grid, earlier, 1);
    *axis = next < 0 ? *other : next;
    if (next < 0) *other = earlier;
    if (*axis == grid->turning_axis) grid->turning_axis = earlier;
    grid->top = grid->left = 0;
}

gdbg_status *grid_go_to(struct grid *grid, const char *indices) {
    const struct shape *shape = &grid->tensor->shape;
    const char *at = indices + strspn(indices, " [");
    size_t index = 0;
    int axis = 0;
    for (char *end = NULL; axis < shape->rank; axis++, at = end + strspn(end, ", ")) {
        int64_t position = strtoll(at, &end, 10), size = shape->dims[axis];
        if (end == at) break;
        if (position < -size || position >= size)
            return INVALID("the index %.*s is outside axis %d, whose size is %" PRId64, (int)(end - at), at, axis,
                           size);
        index = index * (size_t)size + (size_t)(position < 0 ? position + size : position);
    }
    if (axis < shape->rank || at[strspn(at, "] ")])
        return INVALID("an element of %s has %d ind%s, and '%s' is not that", SHAPE_TEXT(shape), shape->rank,
                       shape->rank == 1 ? "ex" : "ices", indices);
    grid->cursor = index;
    return NULL;
}

static bool differs_from_twin(const struct grid *grid, size_t index) {
    if (!grid->twin) return false;
    if (!dtype_is_float(grid->tensor->dtype) && !dtype_is_float(grid->twin->dtype)) {
        SCOPED(text) own = {0};
        SCOPED(text) other = {0};
        element_write(grid->tensor, index, &own);
        element_write(grid->twin, index, &other);
        return !bytes_equal(text_bytes(&own), text_bytes(&other));
    }
    double own = tensor_double_at(grid->tensor, index), other = tensor_double_at(grid->twin, index);
    return isnan(own) != isnan(other) || fabs(own - other) > grid->slack;
}

// Says of each of a few elements whether it is wanted.
static gdbg_status *test_block(const struct grid *grid, const struct regex *regex, size_t first, size_t count,
                               bool *wanted) {
    const gdbg_tensor *tensor = grid->tensor;
    if (!regex && grid->twin) {
        for (size_t i = 0; i < count; i++) wanted[i] = differs_from_twin(grid, first + i);
        return NULL;
    }
    if (!regex && dtype_is_float(tensor->dtype)) {
        double values[BLOCK];
        convert_elements(values, DT_FLOAT64, tensor_element(tensor, first), tensor->dtype, count);
        for (size_t i = 0; i < count; i++) wanted[i] = !isfinite(values[i]);
        return NULL;
    }
    SCOPED(text) cell = {0};
    for (size_t i = 0; i < count; i++) {
        wanted[i] = element_is_bad(tensor, first + i);
        if (!regex) continue;
        write_cell(tensor, first + i, &cell);
        TRY(regex_test(regex, text_bytes(&cell), &wanted[i]));
    }
    return text_status(&cell);
}

gdbg_status *grid_find(struct grid *grid, const struct regex *regex, int direction, const atomic_bool *interrupt) {
    size_t count = !regex && grid->is_finite && !grid->twin ? 0 : grid->tensor->count;
    for (size_t done = 0, size = 0; done < count; done += size) {
        if (*interrupt) return status_new(GDBG_CANCELLED, "interrupted");
        size_t nearest = (grid->cursor + (direction > 0 ? done + 1 : count - done - 1)) % count;
        size = MIN(BLOCK, direction > 0 ? count - nearest : nearest + 1);
        size_t first = direction > 0 ? nearest : nearest + 1 - size;
        bool wanted[BLOCK];
        TRY(test_block(grid, regex, first, size, wanted));
        const bool *found = direction > 0 ? memchr(wanted, true, size) : memrchr(wanted, true, size);
        if (!found) continue;
        grid->cursor = first + (size_t)(found - wanted);
        return NULL;
    }
    return status_new(GDBG_NOT_FOUND, "%s",
                      regex        ? "no element matches"
                      : grid->twin ? "no element differs"
                                   : "no element is NaN or Inf");
}

void grid_go_to_bad(struct grid *grid, const atomic_bool *interrupt) {
    if (grid->tensor->count && !element_is_bad(grid->tensor, grid->cursor))
        status_free(grid_find(grid, NULL, 1, interrupt));
}

void grid_point_at(struct grid *grid, size_t row, size_t column) {
    if (grid->twin && column >= grid->twin_start) column -= grid->twin_start;
    if (!grid->tensor->count || row == 0 || column < grid->label_width) return;
    size_t cell = (column - grid->label_width) / (grid->cell_width + GAP);
    grid_move(grid, (int64_t)(grid->top + row - 1 - rows_of(grid).at),
              (int64_t)(grid->left + cell - columns_of(grid).at));
}

gdbg_status *grid_highlight(struct grid *grid, const char *ranges) {
    SCOPED(ranges) parsed = {0};
    AUTO_FREE char *text = NULL;
    if (*ranges) {
        TRY(ranges_parse(ranges, grid->tensor->dtype, &parsed));
        TRY(ALLOCATED(text = memory_string(bytes_of(ranges))));
    }
    ranges_free(&grid->ranges);
    free(grid->ranges_text);
    grid->ranges.bounds = STEAL(parsed.bounds);
    grid->ranges_text = STEAL(text);
    grid->in_ranges = ranges_count(&grid->ranges, grid->tensor);
    return NULL;
}

// Drawing

void grid_write_plane(const struct grid *grid, struct text *out) {
    int rank = grid->tensor->count && !grid->is_slice ? grid->tensor->shape.rank : 0;
    for (int axis = 0; axis < rank && rank > 2; axis++) {
        text_add(out, axis ? "," : "[");
        if (is_shown(grid, axis))
            text_add(out, ":");
        else
            text_printf(out, "%zu", axis_extent(grid, axis).at);
    }
    if (rank > 2) text_add(out, "]");
}

static void draw_plane(const struct grid *grid, struct row *row) {
    int rank = grid->tensor->shape.rank;
    for (int axis = 0; axis < rank; axis++) {
        row_add(row, STYLE_HEADING, "%s", axis ? "," : "[");
        if (is_shown(grid, axis))
            row_add(row, STYLE_HEADING, ":");
        else
            row_add(row, axis == grid->turning_axis ? STYLE_COMMAND : STYLE_HEADING, "%zu", axis_extent(grid, axis).at);
    }
    row_add(row, STYLE_HEADING, "]");
    row_add(row, STYLE_QUIET, "  axis %d down, axis %d across", grid->row_axis, grid->column_axis);
    if (rank > 2) row_add(row, STYLE_QUIET, ", planes along axis %d", grid->turning_axis);
}

static void draw_side(const char *side, const struct row *name, const struct row *facts, struct page *page) {
    struct row *row = page_row(page);
    row_add(row, STYLE_HEADING, "%s", side);
    row_add_part(row, name, 0, SIZE_MAX);
    row = page_row(page);
    row_add(row, STYLE_PLAIN, "%*s", GAP, "");
    row_add_part(row, facts, 0, SIZE_MAX);
}

// A long name sends the shape to a row of its own.
static void draw_title(const struct grid *grid, size_t width, struct page *page) {
    struct row *row = page_row(page);
    row_add_part(row, &grid->title, 0, SIZE_MAX);
    if (row->text.size && row_width(row) + GAP + row_width(&grid->type) > width)
        row = page_row(page);
    else if (row->text.size)
        row_add(row, STYLE_PLAIN, "%*s", GAP, "");
    row_add_part(row, &grid->type, 0, SIZE_MAX);
    if (grid->health.text.size) row_add_part(page_row(page), &grid->health, 0, SIZE_MAX);
    if (grid->moments.text.size) row_add_part(page_row(page), &grid->moments, 0, SIZE_MAX);
}

void grid_draw_heading(const struct grid *grid, size_t width, struct page *page) {
    if (grid->twin) {
        draw_side("A, left:  ", &grid->title, &grid->facts[0], page);
        draw_side("B, right: ", &grid->twin_title, &grid->facts[1], page);
    } else {
        draw_title(grid, width, page);
    }
    if (grid->ranges_text) {
        row_add(page_row(page), STYLE_HIGHLIGHT, "In %s: %zu of %zu element%s", grid->ranges_text, grid->in_ranges,
                grid->tensor->count, PLURAL(grid->tensor->count));
    }
    struct row *row = page_row(page);
    if (grid->tensor->count && (grid->tensor->shape.rank > 2 || grid->row_axis > grid->column_axis))
        draw_plane(grid, row);
}

// The first of `shown` positions, moved no more than it takes to have `extent.at` among them.
static size_t scrolled(size_t first, struct extent extent, size_t shown) {
    first = MIN(first, MIN(extent.at, extent.size - MIN(shown, extent.size)));
    return extent.at >= first + shown ? extent.at + 1 - shown : first;
}

// Returns how many columns fit.
static size_t lay_out(struct grid *grid, size_t width) {
    bool folded = grid->tensor->shape.rank < 2;
    grid->label_width = index_width(folded ? grid->tensor->count : rows_of(grid).size);
    grid->cell_width = MAX(grid->cell_width, folded ? 2 : index_width(columns_of(grid).size));
    size_t fitting = MAX((width - MIN(grid->label_width + GAP, width)) / (grid->cell_width + GAP), 1);
    if (folded) grid->fold = fitting >= 10 ? 10 : fitting >= 5 ? 5 : fitting >= 2 ? 2 : 1;
    return MIN(fitting, columns_of(grid).size);
}

static void draw_cell(const struct grid *grid, const gdbg_tensor *tensor, size_t index, struct row *cell) {
    SCOPED(text) text = {0};
    write_cell(tensor, index, &text);
    enum style style = differs_from_twin(grid, index) ? STYLE_WARNING : STYLE_PLAIN;
    if (tensor == grid->tensor && ranges_hold(&grid->ranges, tensor, index)) style = STYLE_HIGHLIGHT;
    if (tensor == grid->twin && index == grid->cursor) style = STYLE_HIGHLIGHT;
    row_clear(cell);
    row_add(cell, element_is_bad(tensor, index) ? STYLE_BAD : style, "%s", text_string(&text));
}

// Without a cursor, it is the twin's row.
static void draw_row(const struct grid *grid, size_t at, size_t columns, struct row *row, struct grid_cursor *cursor) {
    SCOPED(row) cell = {0};
    row_add(row, STYLE_QUIET, "%*zu", (int)grid->label_width, grid->tensor->shape.rank < 2 ? at * grid->fold : at);
    for (size_t i = 0; i < columns && element_at(grid, at, grid->left + i) < grid->tensor->count; i++) {
        size_t index = element_at(grid, at, grid->left + i), begin = row->text.size + GAP - 1;
        draw_cell(grid, cursor ? grid->tensor : grid->twin, index, &cell);
        size_t width = row_width(&cell);
        row_add(row, cell.spans.count && cell.spans.items[0].style == STYLE_BAD ? STYLE_BAD : STYLE_PLAIN, "%*s",
                (int)(GAP + grid->cell_width - MIN(width, grid->cell_width)), "");
        row_add_clipped(row, &cell, grid->cell_width);
        if (cursor && index == grid->cursor)
            *cursor = (struct grid_cursor){1 + at - grid->top, begin, row->text.size, cursor->top, cursor->row_count};
    }
}

static void draw_column_labels(const struct grid *grid, const char *corner, size_t columns, struct row *row) {
    row_add(row, STYLE_HEADING, "%-*s", (int)grid->label_width, corner);
    for (size_t i = 0; i < columns; i++) {
        char label[NUMBER_SIZE];
        snprintf(label, sizeof label, "%s%zu", grid->tensor->shape.rank < 2 ? "+" : "", grid->left + i);
        row_add(row, STYLE_QUIET, "%*s", (int)(GAP + grid->cell_width), label);
    }
    if (grid->left + columns < columns_of(grid).size) row_add(row, STYLE_QUIET, " ▸");
}

static void start_twin(const struct grid *grid, struct row *row) {
    row_pad(row, grid->twin_start - GAP);
    row_add(row, STYLE_QUIET, "│ ");
}

// Scrolls to the cursor, and widens the cells if some that come into view need it. Returns how many columns fit.
static size_t frame_cursor(struct grid *grid, size_t width, size_t rows) {
    SCOPED(text) cell = {0};
    for (size_t measured = 0, columns = 0;;) {
        if (measured == grid->cell_width && columns) return columns;
        columns = lay_out(grid, width);
        measured = grid->cell_width;
        grid->top = scrolled(grid->top, rows_of(grid), rows);
        grid->left = scrolled(grid->left, columns_of(grid), columns);
        for (size_t i = 0; i < MIN(rows, rows_of(grid).size) * columns; i++) {
            size_t index = element_at(grid, grid->top + i / columns, grid->left + i % columns);
            if (index < grid->tensor->count) write_cell(grid->tensor, index, &cell);
            grid->cell_width = MAX(grid->cell_width, MIN(cell.size, WIDEST_CELL));
            if (index < grid->tensor->count && grid->twin) write_cell(grid->twin, index, &cell);
            grid->cell_width = MAX(grid->cell_width, MIN(cell.size, WIDEST_CELL));
        }
    }
}

// The one under the cursor, with all its digits.
static void write_element(const struct grid *grid, struct text *out) {
    element_write(grid->tensor, grid->cursor, out);
    if (!grid->twin) return;
    text_add(out, " in A, ");
    element_write(grid->twin, grid->cursor, out);
    text_add(out, " in B");
}

struct grid_cursor grid_draw(struct grid *grid, size_t width, size_t height, struct page *page) {
    if (grid->tensor->count == 0) page_say(page, STYLE_QUIET, "It has no elements.");
    if (grid->tensor->count == 0 || height < 2) return (struct grid_cursor){0};
    if (grid->tensor->count == 1) {
        SCOPED(text) text = {0};
        write_element(grid, &text);
        row_add(page_row(page), element_is_bad(grid->tensor, 0) ? STYLE_BAD : STYLE_PLAIN, "%s", text_string(&text));
        return (struct grid_cursor){0};
    }
    size_t columns = frame_cursor(grid, grid->twin ? (width - MIN(width, 3)) / 2 : width, height - 1);
    grid->twin_start = grid->label_width + columns * (grid->cell_width + GAP) + strlen(" > | ");
    struct row *row = page_row(page);
    draw_column_labels(grid, grid->twin ? "A" : "", columns, row);
    if (grid->twin) {
        start_twin(grid, row);
        draw_column_labels(grid, "B", columns, row);
    }
    struct grid_cursor cursor = {.top = grid->top, .row_count = rows_of(grid).size};
    for (size_t at = grid->top; at < MIN(grid->top + height - 1, cursor.row_count); at++) {
        draw_row(grid, at, columns, row = page_row(page), &cursor);
        if (!grid->twin) continue;
        start_twin(grid, row);
        draw_row(grid, at, columns, row, NULL);
    }
    return cursor;
}

void grid_describe_cursor(const struct grid *grid, struct text *out) {
    if (!grid->tensor->count) return;
    struct shape at = shape_coordinates(&grid->tensor->shape, grid->cursor);
    text_printf(out, "%s = ", SHAPE_TEXT(&at));
    write_element(grid, out);
}
