// A tensor's elements, under a heading that sums them up.
#include "ui/curses/view.h"

#include "ui/curses/scroll.h"

enum { FEWEST_GRID_ROWS = 3 };

struct grid_view {
    struct view view;
    struct grid *grid;
    struct area cells; // as last drawn, with their labels
};

static gdbg_status *draw_heading(const struct grid_view *self, struct canvas *canvas, struct area *area) {
    AUTO(page) heading = NULL;
    TRY(page_new(false, &heading));
    grid_draw_heading(self->grid, area->columns, heading);
    SCOPED(row) row = {0};
    for (size_t i = 0; i < page_row_count(heading) && area->rows > FEWEST_GRID_ROWS; i++) {
        TRY(page_read_row(heading, i, &row));
        canvas_row(canvas, area_cut_top(area, 1), &row, (struct look){0});
    }
    return NULL;
}

static gdbg_status *draw(struct view *view, struct view_frame *frame) {
    struct grid_view *self = (struct grid_view *)view;
    struct area area = frame->area;
    area_cut_left(&area, 1);
    TRY(draw_heading(self, frame->canvas, &area));
    struct area bar = area_cut_right(&area, 1);
    self->cells = area;

    AUTO(page) cells = NULL;
    TRY(page_new(false, &cells));
    struct grid_cursor cursor = grid_draw(self->grid, area.columns, area.rows, cells);
    SCOPED(row) row = {0};
    for (size_t i = 0; i < page_row_count(cells); i++) {
        TRY(page_read_row(cells, i, &row));
        struct look look = {.matches = i ? view->search : NULL};
        if (i == cursor.row) look = (struct look){.cursor_begin = cursor.begin, cursor.end, look.matches};
        canvas_row(frame->canvas, area_cut_top(&area, 1), &row, look);
    }
    area_cut_top(&bar, 1);
    scroll_draw_bar(frame->canvas, bar, (struct window){cursor.top, bar.rows}, cursor.row_count);

    SCOPED(text) element = {0};
    grid_describe_cursor(self->grid, &element);
    row_add(&frame->summary, STYLE_HEADING, "%s", text_string(&element));
    if (cursor.row_count > bar.rows)
        text_printf(&frame->position, "%zu%%", 100 * MIN(cursor.top + bar.rows, cursor.row_count) / cursor.row_count);
    return NULL;
}

static gdbg_status *obey(struct view *view, struct order order, struct reply *reply) {
    struct grid_view *self = (struct grid_view *)view;
    struct grid *grid = self->grid;
    int64_t rows = scroll_distance(order.request, MAX(self->cells.rows, 1) - 1);
    switch (order.request) {
    case REQUEST_SEARCH:
    case REQUEST_NEXT_MATCH: return grid_find(grid, view->search, 1, reply->interrupt);
    case REQUEST_PREVIOUS_MATCH: return grid_find(grid, view->search, -1, reply->interrupt);
    case REQUEST_NEXT_BAD: return grid_find(grid, NULL, 1, reply->interrupt);
    case REQUEST_PREVIOUS_BAD: return grid_find(grid, NULL, -1, reply->interrupt);
    case REQUEST_GO_TO: return grid_go_to(grid, order.argument);
    case REQUEST_RANGES: return grid_highlight(grid, order.argument);
    case REQUEST_LEFT: grid_move(grid, 0, -1); break;
    case REQUEST_RIGHT: grid_move(grid, 0, 1); break;
    case REQUEST_FIRST_COLUMN: grid_move(grid, 0, -INT64_MAX); break;
    case REQUEST_LAST_COLUMN: grid_move(grid, 0, INT64_MAX); break;
    case REQUEST_NEXT_PLANE: grid_turn_page(grid, 1); break;
    case REQUEST_PREVIOUS_PLANE: grid_turn_page(grid, -1); break;
    case REQUEST_ROW_AXIS: grid_change_axis(grid, true); break;
    case REQUEST_COLUMN_AXIS: grid_change_axis(grid, false); break;
    case REQUEST_PLANE_AXIS: grid_change_turning_axis(grid); break;
    case REQUEST_POINT:
        if (area_holds(self->cells, order.row, order.column))
            grid_point_at(grid, order.row - self->cells.top, order.column - self->cells.left);
        break;
    case REQUEST_DOWN:
    case REQUEST_UP: grid_move(grid, rows, 0); break;
    default: grid_scroll(grid, rows); reply->declined = !rows;
    }
    return NULL;
}

static void hint(const struct view *view, const struct situation *situation, struct hints *hints) {
    (void)situation;
    const struct grid *grid = ((const struct grid_view *)view)->grid;
    if (grid_has_twin(grid)) hints_add(hints, REQUEST_NEXT_BAD, "next difference");
    if (!grid_has_twin(grid) && !grid_is_finite(grid)) {
        hints_add(hints, REQUEST_NEXT_BAD, NULL);
        hints_add(hints, REQUEST_WHY, NULL);
    }
    hints_add(hints, REQUEST_GO_TO, NULL);
    if (grid_rank(grid) > 2) {
        hints_add(hints, REQUEST_NEXT_PLANE, "plane");
        hints_add(hints, REQUEST_ROW_AXIS, NULL);
        hints_add(hints, REQUEST_COLUMN_AXIS, NULL);
    }
    static const enum request more[] = {REQUEST_HIST, REQUEST_HEAT, REQUEST_TREND, REQUEST_RANGES, REQUEST_SEARCH};
    for (size_t i = 0; i < ARRAY_SIZE(more) && !grid_has_twin(grid); i++) hints_add(hints, more[i], NULL);
    if (grid_rank(grid) == 2) hints_add(hints, REQUEST_COLUMN_AXIS, "transpose");
}

static struct pick pick(const struct view *view) {
    return view->subject.node ? view->subject : pick_from_grid(view->shell, ((const struct grid_view *)view)->grid);
}

static void write_plane(const struct view *view, struct text *out) {
    grid_write_plane(((const struct grid_view *)view)->grid, out);
}

static void grid_view_free(struct view *view) {
    grid_free(((struct grid_view *)view)->grid);
    free(view);
}

static const struct view_class grid_class = {
    KEYS_VALUE, draw, obey, hint, pick, grid_view_free, .write_plane = write_plane,
};

gdbg_status *grid_view_new(struct shell *shell, const struct value_topic *topic, const atomic_bool *interrupt,
                           struct view **out) {
    AUTO(grid) grid = NULL;
    TRY(grid_new(topic, &grid));
    if (!grid_has_twin(grid)) grid_go_to_bad(grid, interrupt);
    struct grid_view *self = NULL;
    TRY(NEW(self, 1));
    self->view = (struct view){&grid_class, shell, .bytes = grid_byte_size(grid)};
    self->grid = STEAL(grid);
    *out = &self->view;
    return NULL;
}
