// Any command's page. Prose is wrapped; tables and pictures keep their shape, and scroll sideways.
#include "ui/curses/view.h"

#include "ui/curses/links.h"
#include "ui/curses/scroll.h"
#include "ui/curses/wrap.h"

enum { SEARCHED_FOR_A_LINK = 16 }; // rows, for the cursor to start on

struct page_view {
    struct view view;
    struct page *page;
    struct link_cursor cursor;
    size_t shift; // columns that are hidden on the left

    // As last drawn.
    struct window window;
    struct area text;
    size_t widest;
};

static bool wraps(const struct page_view *self, const struct row *row) {
    return row->text.size < self->text.columns * self->text.rows / 2 && wrap_is_prose(row, self->text.columns);
}

static size_t height_of(const struct page_view *self, size_t index) {
    SCOPED(row) row = {0};
    return status_ok(page_read_row(self->page, index, &row)) && wraps(self, &row)
               ? wrap_height(&row, self->text.columns)
               : 1;
}

// The earliest row that can be at the top while `last` is in view.
static size_t top_for(const struct page_view *self, size_t last) {
    size_t top = last;
    for (size_t lines = height_of(self, last); top && (lines += height_of(self, top - 1)) <= self->text.rows;) top--;
    return top;
}

static void scroll(struct page_view *self) {
    size_t last = page_row_count(self->page) - 1, cursor = self->cursor.row, top = MIN(self->window.top, cursor);
    if (last - top < self->text.rows) top = MIN(top, top_for(self, last));
    self->window.top = MAX(top, top_for(self, cursor));
}

static void draw_row(struct page_view *self, struct canvas *canvas, struct area *area, const struct row *row,
                     bool has_cursor) {
    struct look look = {.matches = self->view.search, .links = REQUEST_FOLLOW};
    if (has_cursor && (self->cursor.link || !self->view.is_picture)) {
        links_mark(row, self->cursor.link, &look);
        canvas_text(canvas, (struct area){area->top, area->left - 1, 1, 1}, STYLE_COMMAND, TONE_PLAIN, "▌");
    }
    if (wraps(self, row)) {
        wrap_draw(canvas, area, row, look);
        return;
    }
    self->widest = MAX(self->widest, row_width(row));
    look.begin = row_offset_of(row, 0, self->shift);
    canvas_row(canvas, area_cut_top(area, 1), row, look);
}

static const char *title_of(const struct view *view) {
    if (view->command) return view->command;
    if (view->is_greeting) return "Choose with the arrows and Enter, or press : and type a command";
    return view->tab ? bindings[view->tab].help : "";
}

static gdbg_status *draw(struct view *view, struct view_frame *frame) {
    struct page_view *self = (struct page_view *)view;
    size_t count = page_row_count(self->page);
    struct area area = frame->area, bar = area_cut_right(&area, 1);
    area_cut_left(&area, 1);
    if (view->is_greeting) area_cut_top(&area, area.rows > count + 1);
    self->text = area;
    row_add_command(&frame->summary, STYLE_PLAIN, title_of(view));
    if (!count || !area.columns || !area.rows) return NULL;
    scroll(self);
    SCOPED(row) row = {0};
    self->widest = self->window.rows = 0;
    for (size_t index = self->window.top; index < count && area.rows; index++, self->window.rows++) {
        TRY(page_read_row(self->page, index, &row));
        draw_row(self, frame->canvas, &area, &row, index == self->cursor.row);
    }
    scroll_draw_bar(frame->canvas, bar, self->window, count);
    if (self->window.rows < count)
        text_printf(&frame->position, "%zu/%zu  %zu%%", self->cursor.row + 1, count,
                    100 * (self->window.top + self->window.rows) / count);
    return NULL;
}

// Scrolls sideways if the text between two offsets of the row is out of sight.
static void reveal(struct page_view *self, const struct row *row, size_t begin, size_t end) {
    size_t first = row_offset_of(row, 0, self->shift);
    if (wraps(self, row) || (begin >= first && end < row_offset_of(row, first, self->text.columns) + 1)) return;
    SCOPED(row) before = {0};
    row_add_part(&before, row, 0, begin);
    self->shift = row_width(&before) - MIN(self->text.columns / 2, row_width(&before));
}

static gdbg_status *step_link(struct page_view *self, int direction) {
    TRY(links_step(self->page, page_row_count(self->page), direction, &self->cursor));
    SCOPED(row) row = {0};
    TRY(page_read_row(self->page, self->cursor.row, &row));
    struct look look = {0};
    links_mark(&row, self->cursor.link, &look);
    reveal(self, &row, look.cursor_begin, look.cursor_end);
    return NULL;
}

// The first match in a row, or without a regex the first of its text that tells of NaN, Inf or an error.
static gdbg_status *find_in_row(const struct row *row, const struct regex *regex, struct bytes *out) {
    if (regex) return regex_find(regex, text_bytes(&row->text), 0, out);
    *out = (struct bytes){0};
    for (size_t i = 0, begin = 0; i < row->spans.count && !out->data; begin = row->spans.items[i++].end) {
        if (row->spans.items[i].style == STYLE_BAD)
            *out = (struct bytes){row->text.data + begin, row->spans.items[i].end - begin};
    }
    return NULL;
}

// A direction of 0 is forwards, from the cursor's own row on.
static gdbg_status *find(struct page_view *self, const struct regex *regex, int direction,
                         const atomic_bool *interrupt) {
    size_t count = page_row_count(self->page);
    SCOPED(row) row = {0};
    for (size_t distance = direction != 0; distance <= count && count; distance++) {
        if (*interrupt) return status_new(GDBG_CANCELLED, "interrupted");
        size_t index = (self->cursor.row + (direction < 0 ? count - distance : distance)) % count;
        struct bytes found = {0};
        TRY(page_read_row(self->page, index, &row));
        TRY(find_in_row(&row, regex, &found));
        if (!found.data) continue;
        self->cursor = (struct link_cursor){index, 1};
        if (index - self->window.top >= self->window.rows) self->window.top = index - MIN(self->text.rows / 2, index);
        size_t begin = (size_t)(found.data - text_string(&row.text));
        reveal(self, &row, begin, begin + found.size);
        return NULL;
    }
    return regex ? view_no_match(&self->view) : status_new(GDBG_NOT_FOUND, "no row tells of NaN or Inf");
}

static void point_at(struct page_view *self, size_t line) {
    for (size_t i = 0, bottom = self->text.top; i < self->window.rows && bottom <= line; i++) {
        self->cursor = (struct link_cursor){self->window.top + i, 1};
        bottom += height_of(self, self->cursor.row);
    }
}

static gdbg_status *obey(struct view *view, struct order order, struct reply *reply) {
    struct page_view *self = (struct page_view *)view;
    size_t stride = CEIL_DIV(self->text.columns, 4), most_shift = self->widest - MIN(self->text.columns, self->widest);
    switch (order.request) {
    case REQUEST_LEFT: self->shift -= MIN(stride, self->shift); return NULL;
    case REQUEST_RIGHT: self->shift = MAX(self->shift, MIN(self->shift + stride, most_shift)); return NULL;
    case REQUEST_ENTER: return links_write(self->page, self->cursor, &reply->command);
    case REQUEST_NEXT_LINK: return step_link(self, 1);
    case REQUEST_PREVIOUS_LINK: return step_link(self, -1);
    case REQUEST_SEARCH: return find(self, view->search, 0, reply->interrupt);
    case REQUEST_NEXT_MATCH: return find(self, view->search, 1, reply->interrupt);
    case REQUEST_PREVIOUS_MATCH: return find(self, view->search, -1, reply->interrupt);
    case REQUEST_NEXT_BAD: return find(self, NULL, 1, reply->interrupt);
    case REQUEST_PREVIOUS_BAD: return find(self, NULL, -1, reply->interrupt);
    case REQUEST_POINT: point_at(self, order.row); return NULL;
    default:
        reply->declined = !scroll_obey(&self->window, &self->cursor.row, page_row_count(self->page), order.request);
        if (!reply->declined) self->cursor.link = 1;
        return NULL;
    }
}

// The link under the cursor, or else what the page's command was about.
static struct pick pick(const struct view *view) {
    const struct page_view *self = (const struct page_view *)view;
    SCOPED(text) link = {0};
    status_free(links_write(self->page, self->cursor, &link));
    struct pick linked = pick_from_link(view->shell, text_string(&link));
    if (linked.node && linked.node != view->subject.node) return linked;
    return view->subject.node || !view->command ? view->subject : pick_from_link(view->shell, view->command);
}

static void hint(const struct view *view, const struct situation *situation, struct hints *hints) {
    const struct page_view *self = (const struct page_view *)view;
    SCOPED(text) link = {0};
    status_free(links_write(self->page, self->cursor, &link));
    if (link.size) hints_add(hints, REQUEST_ENTER, "follow");
    if (view->tab == REQUEST_PROFILE) hints_add(hints, REQUEST_RUN_PROFILED, NULL);
    if (!situation->has_run) {
        hints_add(hints, REQUEST_RUN, NULL);
        hints_add(hints, REQUEST_HUNT, NULL);
        hints_add(hints, REQUEST_CHECK, NULL);
        hints_add(hints, REQUEST_STEP, NULL);
    }
    if (self->widest > self->text.columns) hints_add(hints, REQUEST_RIGHT, "more");
    if (link.size) hints_add(hints, REQUEST_NEXT_LINK, NULL);
    if (page_topic(self->page).kind == TOPIC_PICTURE) {
        static const enum request others[] = {REQUEST_PRINT, REQUEST_HIST, REQUEST_HEAT, REQUEST_TREND};
        for (size_t i = 0; i < ARRAY_SIZE(others); i++) hints_add(hints, others[i], NULL);
    }
    hints_add(hints, REQUEST_SEARCH, NULL);
}

static void page_view_free(struct view *view) {
    page_release(((struct page_view *)view)->page);
    free(view);
}

static const struct view_class page_class = {KEYS_NONE, draw, obey, hint, pick, page_view_free};

gdbg_status *page_view_new(struct shell *shell, struct page *page, struct view **out) {
    struct page_view *self = NULL;
    TRY(NEW(self, 1));
    *self = (struct page_view){{&page_class, shell}, page_retain(page)};
    self->view.is_picture = page_topic(page).kind == TOPIC_PICTURE;
    if (!self->view.is_picture)
        status_free(links_step(page, MIN(page_row_count(page), SEARCHED_FOR_A_LINK), 1, &self->cursor));
    *out = &self->view;
    return NULL;
}
