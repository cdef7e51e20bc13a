#include "src/views/value_view.h"

#include "base/interrupt.h"
#include "base/number.h"
#include "src/views/elements.h"
#include "src/views/ranges.h"

#include <inttypes.h>

#define GAP SIZE_MAX // in `lines`: the lines left out

// A line is a stretch along the last axis; it takes one or more rows of the screen.
struct value_grid {
    const gdbg_tensor *tensor;
    struct ranges ranges;
    size_t *lines; // the first element of each line shown; NULL if all are
    size_t line_count;
    size_t line_size, kept; // elements in a line, and how many are shown at each end (0: all)
    size_t label_width, cell_width, cells_per_row, rows_per_line;
};

static size_t cells_per_line(const struct value_grid *grid) {
    return grid->kept ? 2 * grid->kept + 1 : grid->line_size;
}

// Where in its line a cell's element is, or GAP.
static size_t offset_of_cell(const struct value_grid *grid, size_t cell) {
    if (!grid->kept || cell < grid->kept) return cell;
    return cell == grid->kept ? GAP : grid->line_size - (cells_per_line(grid) - cell);
}

static size_t first_of_line(const struct value_grid *grid, size_t line) {
    return grid->lines ? grid->lines[line] : line * grid->line_size;
}

static void draw_grid_row(const void *data, size_t index, struct row *row) {
    const struct value_grid *grid = data;
    size_t first = first_of_line(grid, index / grid->rows_per_line),
           first_cell = index % grid->rows_per_line * grid->cells_per_row;
    if (first == GAP) {
        if (first_cell == 0) row_add(row, STYLE_QUIET, "...");
        return;
    }
    size_t labelled = offset_of_cell(grid, first_cell);
    struct shape at = shape_coordinates(&grid->tensor->shape, first + (labelled == GAP ? grid->kept : labelled));
    if (at.rank) row_add(row, STYLE_QUIET, "%-*s", (int)grid->label_width, SHAPE_TEXT(&at));
    SCOPED(text) element = {0};
    for (size_t cell = first_cell; cell < MIN(first_cell + grid->cells_per_row, cells_per_line(grid)); cell++) {
        size_t offset = offset_of_cell(grid, cell);
        if (offset == GAP) {
            row_add(row, STYLE_QUIET, "  ...");
            continue;
        }
        text_truncate(&element, 0);
        element_write(grid->tensor, first + offset, &element);
        row_add(row, STYLE_PLAIN, "%*s",
                (int)(grid->cell_width - MIN(element.size, grid->cell_width)) + (at.rank ? 2 : 0), "");
        enum style style = ranges_hold(&grid->ranges, grid->tensor, first + offset) ? STYLE_HIGHLIGHT : STYLE_PLAIN;
        row_add(row, element_is_bad(grid->tensor, first + offset) ? STYLE_BAD : style, "%s", text_string(&element));
    }
}

typedef VEC(size_t) line_list;

static gdbg_status *list_lines(const struct shape *shape, const int64_t *kept, int axis, size_t first,
                               line_list *lines) {
    if (axis >= shape->rank - 1) return VEC_PUSH(lines, first);
    for (int64_t i = 0; i < shape->dims[axis]; i++) {
        if (kept[axis] && i == kept[axis]) {
            TRY(VEC_PUSH(lines, GAP));
            i = shape->dims[axis] - kept[axis];
        }
        TRY(list_lines(shape, kept, axis + 1, first + (size_t)i * shape_span(shape, axis + 1, shape->rank), lines));
    }
    return NULL;
}

static gdbg_status *choose_lines(struct value_grid *grid, size_t most, struct arena *arena) {
    const struct shape *shape = &grid->tensor->shape;
    grid->line_size = shape->rank ? (size_t)shape->dims[shape->rank - 1] : 1;
    grid->line_count = grid->tensor->count / grid->line_size;
    if (grid->tensor->count <= most) return NULL;
    int64_t kept[MAX_RANK] = {0};
    corners_choose(shape, most, kept);
    grid->kept = (size_t)kept[shape->rank - 1];
    AUTO_FREE line_list lines = {0};
    TRY(list_lines(shape, kept, 0, 0, &lines));
    grid->line_count = lines.count;
    return ALLOCATED(grid->lines = arena_copy(arena, lines.items, lines.count, sizeof *lines.items));
}

// The widest of the first cells. A wider one further on only pushes its neighbours aside.
static void choose_widths(struct value_grid *grid, size_t screen) {
    enum { MOST_MEASURED = 5000 };
    SCOPED(text) element = {0};
    size_t cells = cells_per_line(grid);
    for (size_t i = 0; i < MIN(grid->line_count * cells, MOST_MEASURED); i++) {
        size_t first = first_of_line(grid, i / cells), offset = offset_of_cell(grid, i % cells);
        if (first == GAP || offset == GAP) continue;
        text_truncate(&element, 0);
        element_write(grid->tensor, first + offset, &element);
        grid->cell_width = MAX(grid->cell_width, element.size);
    }
    struct shape last = shape_coordinates(&grid->tensor->shape, grid->tensor->count - 1);
    grid->label_width = strlen(SHAPE_TEXT(&last));
    size_t room = screen - MIN(grid->label_width + 1, screen),
           gap_saving = grid->kept && grid->cell_width > 3 ? grid->cell_width - 3 : 0;
    size_t fitting = MAX(room / (grid->cell_width + 2), 1);
    if (cells * (grid->cell_width + 2) - gap_saving <= room)
        fitting = cells;
    else if (fitting > 10)
        fitting -= fitting % 10;
    grid->cells_per_row = fitting;
    grid->rows_per_line = CEIL_DIV(cells, fitting);
}

static void add_heading(const struct shown_tensor *shown, const struct value_style *style, struct page *page) {
    const struct dump_entry *entry = &shown->entry;
    struct row *row = page_row(page);
    if (entry->tensor.node) {
        row_add_tensor_title(row, shown);
        row_add(row, STYLE_NAME, "%s", style->slice ? style->slice : "");
        row_add_place(row, entry->tensor.node, shown->iteration);
        row_add(row, STYLE_OP, "  %s  ", entry->tensor.node->op->name);
        row_link_name(row, "ni", entry->tensor.node->name);
    }
    struct shape shape = dump_entry_shape(entry);
    if (entry->value != DUMP_UNINITIALISED)
        row_add(row, STYLE_QUIET, "%s %s  ", dtype_name(entry->dtype), SHAPE_TEXT(&shape));
    SCOPED(text) description = {0};
    struct dump_entry described = shown_described(shown, &description);
    if (!shown->value || shown->value->count != 1 || entry->value == DUMP_OPAQUE) row_add_health(row, &described);
}

static void add_statistics(const struct dump_entry *entry, struct page *page) {
    const struct tensor_stats *stats = &entry->stats;
    bool is_bool = entry->dtype == DT_BOOL;
    const struct {
        const char *name;
        uint64_t count;
        bool bad;
    } counts[] = {{"nan", stats->nan, true},
                  {"-inf", stats->neg_inf, true},
                  {"negative", stats->negative},
                  {is_bool ? "false" : "zero", stats->zero},
                  {is_bool ? "true" : "positive", stats->positive},
                  {"inf", stats->pos_inf, true}};
    struct row *row = page_row(page);
    uint64_t total = 0;
    for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
        if (counts[i].count)
            row_add(row, counts[i].bad ? STYLE_BAD : STYLE_PLAIN, "%s %" PRIu64 "   ", counts[i].name, counts[i].count);
        total += counts[i].count;
    }
    row_add(row, STYLE_PLAIN, "total %" PRIu64, total);
    if (is_bool || !stats_finite_count(stats)) return;
    row_add(page_row(page), STYLE_PLAIN, "min %.7g   max %.7g   mean %.7g   std %.7g", stats->min, stats->max,
            stats->mean, stats->std);
}

static void add_findings(const struct value_grid *grid, const struct shown_tensor *shown,
                         const struct value_style *style, struct page *page) {
    const gdbg_tensor *tensor = grid->tensor;
    if (!stats_are_finite(&shown->entry.stats) && tensor->count > 1) {
        size_t first = 0;
        while (first + 1 < tensor->count && !element_is_bad(tensor, first) && !interrupt_is_pending()) first++;
        struct shape at = shape_coordinates(&tensor->shape, first);
        row_add(page_row(page), STYLE_PLAIN, "The first NaN or Inf is at %s.", SHAPE_TEXT(&at));
    }
    if (!style->ranges) return;
    size_t count = ranges_count(&grid->ranges, tensor);
    json_uint(page_json(page), "in_ranges", count);
    row_add(page_row(page), STYLE_PLAIN, "In %s: %zu of %zu element%s (%.2f%%)", style->ranges, count, tensor->count,
            PLURAL(tensor->count), 100.0 * (double)count / (double)tensor->count);
}

void release_held_tensor(void *tensor) { tensor_release(tensor); }

gdbg_status *value_view(const struct shown_tensor *shown, const struct value_style *style, struct page *page) {
    add_heading(shown, style, page);
    if (style->statistics && dtype_is_numeric(shown->entry.dtype)) add_statistics(&shown->entry, page);
    if (!shown->value || shown->value->count == 0 || shown->entry.value == DUMP_OPAQUE) return NULL;
    struct value_grid *grid = NULL;
    TRY(ARENA_NEW(page_arena(page), grid, 1));
    TRY(page_hold(page, tensor_retain(shown->value), release_held_tensor));
    grid->tensor = shown->value;
    if (style->ranges) {
        TRY(ranges_parse(style->ranges, grid->tensor->dtype, &grid->ranges));
        TRY(page_hold(page, grid->ranges.bounds, release_held_tensor));
    }
    add_findings(grid, shown, style, page);
    TRY(interrupt_check()); // which cuts the findings short
    TRY(choose_lines(grid, MAX(style->most, 1), page_arena(page)));
    choose_widths(grid, style->width);
    page_add_rows(page, grid->line_count * grid->rows_per_line, draw_grid_row, grid);
    if (grid->lines)
        page_say(page, STYLE_QUIET, "Only the corners of %zu elements are shown: -a shows all, and a slice a part.",
                 grid->tensor->count);
    return NULL;
}

gdbg_status *value_set_topic(const struct shown_tensor *shown, const struct value_style *style, size_t first_news,
                             struct page *page) {
    if (!shown->value || shown->value->count < 2 || shown->entry.value == DUMP_OPAQUE) return NULL;
    struct arena *arena = page_arena(page);
    struct value_topic *topic = NULL;
    TRY(ARENA_NEW(arena, topic, 1));
    topic->tensor = *shown;
    if (style->slice) TRY(ALLOCATED(topic->slice = arena_string(arena, bytes_of(style->slice))));
    if (style->ranges) TRY(ALLOCATED(topic->ranges = arena_string(arena, bytes_of(style->ranges))));
    page_set_topic(page, (struct topic){TOPIC_VALUE, topic, first_news, page_row_count(page)});
    return NULL;
}
