#include "ui/curses/scroll.h"

enum { WHEEL_ROWS = 3, MARGIN = 2 };

int64_t scroll_distance(enum request request, size_t window_rows) {
    int64_t page = (int64_t)MAX(window_rows, 1);
    switch (request) {
    case REQUEST_DOWN: return 1;
    case REQUEST_UP: return -1;
    case REQUEST_WHEEL_DOWN: return WHEEL_ROWS;
    case REQUEST_WHEEL_UP: return -WHEEL_ROWS;
    case REQUEST_HALF_DOWN: return CEIL_DIV(page, 2);
    case REQUEST_HALF_UP: return -CEIL_DIV(page, 2);
    case REQUEST_PAGE_DOWN: return page;
    case REQUEST_PAGE_UP: return -page;
    case REQUEST_BOTTOM: return INT64_MAX;
    case REQUEST_TOP: return -INT64_MAX;
    default: return 0;
    }
}

static size_t moved(size_t at, int64_t distance, size_t last) {
    at = MIN(at, last);
    return distance < 0 ? at - MIN((size_t)-distance, at) : at + MIN((size_t)distance, last - at);
}

bool scroll_obey(struct window *window, size_t *cursor, size_t count, enum request request) {
    int64_t distance = scroll_distance(request, window->rows);
    if (!distance || !count) return distance != 0;
    *cursor = moved(*cursor, distance, count - 1);
    if (request != REQUEST_DOWN && request != REQUEST_UP)
        window->top = moved(window->top, distance, count - MIN(window->rows, count));
    return true;
}

void scroll_to_cursor(struct window *window, size_t cursor, size_t count) {
    size_t rows = MAX(window->rows, 1), margin = MIN(MARGIN, (rows - 1) / 2);
    if (cursor + rows < window->top || cursor > window->top + 2 * rows) window->top = cursor - MIN(rows / 2, cursor);
    window->top = MIN(window->top, cursor - MIN(margin, cursor));
    window->top = MAX(window->top + rows, cursor + margin + 1) - rows;
    window->top = MIN(window->top, count - MIN(rows, count));
}

static void draw_part(struct canvas *canvas, struct area area, const char *character, enum request request) {
    canvas_fill(canvas, area, character);
    canvas_add_target(canvas, area, request);
}

void scroll_draw_bar(struct canvas *canvas, struct area column, struct window window, size_t count) {
    if (count <= window.rows || column.rows < 3) return;
    draw_part(canvas, area_cut_top(&column, 1), "▴", REQUEST_WHEEL_UP);
    draw_part(canvas, area_cut_bottom(&column, 1), "▾", REQUEST_WHEEL_DOWN);
    size_t thumb = MAX(column.rows * window.rows / count, 1), hidden = count - window.rows;
    size_t above = (MIN(window.top, hidden) * (column.rows - thumb) + hidden / 2) / hidden;
    draw_part(canvas, area_cut_top(&column, above), "│", REQUEST_PAGE_UP);
    draw_part(canvas, area_cut_top(&column, thumb), "█", REQUEST_NONE);
    draw_part(canvas, column, "│", REQUEST_PAGE_DOWN);
}
