#include "ui/curses/list_view.h"

#include "ui/curses/wrap.h"

enum {
    NARROWEST_STACK = 72, // the least room for two panes, one above the other
    LOWEST_STACK = 14,
    LOWEST_DETAIL = 4,
    NARROWEST_PAIR = 140, // and side by side
    WIDEST_DETAIL = 80,
};

gdbg_status *list_view_new(const struct view_class *class, struct shell *shell, size_t size, struct list_view **out) {
    struct list_view *self = memory_zeroed(1, size);
    TRY(ALLOCATED(self));
    *self = (struct list_view){{class, shell}, .detail_rows = 7};
    *out = self;
    return NULL;
}

void list_view_replace(struct list_view *self, struct listing *listing, gdbg_status *problem) {
    listing_close(self->listing);
    status_free(self->problem);
    self->listing = listing;
    self->problem = problem;
    self->link = (struct link_cursor){0};
}

void list_view_free(struct view *view) {
    struct list_view *self = (struct list_view *)view;
    list_view_replace(self, NULL, NULL);
    page_release(self->detail);
    free(self);
}

struct pick list_view_pick(const struct view *view) {
    const struct list_view *self = (const struct list_view *)view;
    return self->listing ? listing_pick(self->listing) : (struct pick){0};
}

// Drawing

static void draw_problem(const struct list_view *self, struct view_frame *frame) {
    SCOPED(row) row = {0};
    row_add_prose(&row, STYLE_PLAIN, bytes_of(self->problem ? self->problem->message : ""));
    area_cut_top(&frame->area, 1);
    area_cut_left(&frame->area, 2);
    wrap_draw(frame->canvas, &frame->area, &row, (struct look){0});
}

static void draw_rows(struct list_view *self, struct canvas *canvas, struct area area) {
    const struct listing *listing = self->listing;
    struct area bar = area_cut_right(&area, 1);
    SCOPED(row) row = {0};
    size_t width = area.columns - MIN(1, area.columns);
    if (area.rows > 2 && listing->class->draw_heading) {
        row_add(&row, STYLE_PLAIN, " ");
        SCOPED(row) heading = {0};
        listing->class->draw_heading(listing, width, &heading);
        row_add_part(&row, &heading, 0, SIZE_MAX);
        canvas_row(canvas, area_cut_top(&area, 1), &row, (struct look){.links = self->heading_request});
        area_cut_top(&bar, 1);
    }
    self->rows = area;
    size_t lines = MAX(listing->class->lines, 1);
    self->window.rows = MAX(area.rows / lines, 1);
    if (self->recentres) self->window.top = listing->cursor - MIN(self->window.rows / 2, listing->cursor);
    self->recentres = false;
    scroll_to_cursor(&self->window, listing->cursor, listing->count);
    for (size_t index = self->window.top * lines; index < listing->count * lines && area.rows; index++) {
        struct area line = area_cut_top(&area, 1);
        bool has_cursor = index / lines == listing->cursor;
        enum tone tone = has_cursor && lines == 1 ? TONE_CURSOR : TONE_PLAIN;
        row_clear(&row);
        listing->class->draw(listing, index, width, &row);
        canvas_text(canvas, area_cut_left(&line, 1), STYLE_COMMAND, tone, has_cursor && lines > 1 ? "▌" : "");
        canvas_row(canvas, line, &row, (struct look){tone, .matches = self->view.search});
    }
    scroll_draw_bar(canvas, bar, self->window, listing->count);
}

static gdbg_status *draw_detail(struct list_view *self, struct canvas *canvas, struct area area) {
    area_cut_left(&area, 1);
    TRY(page_new(false, &self->detail));
    TRY(listing_describe(self->listing, area.columns, area.rows, self->detail));
    SCOPED(row) row = {0};
    bool is_tall = area.rows >= LOWEST_STACK && area.columns;
    for (; self->detail_shown < page_row_count(self->detail) && area.rows; self->detail_shown++) {
        TRY(page_read_row(self->detail, self->detail_shown, &row));
        struct look look = {.links = REQUEST_FOLLOW};
        if (self->detail_shown == self->link.row) links_mark(&row, self->link.link, &look);
        if (is_tall)
            wrap_draw(canvas, &area, &row, look);
        else
            canvas_row(canvas, area_cut_top(&area, 1), &row, look);
    }
    return NULL;
}

// Cuts the detail pane from the frame's area. Where there is no room for both, toggling shows it in the list's place.
static struct area cut_detail(const struct list_view *self, struct view_frame *frame) {
    struct area *area = &frame->area, detail = {0};
    bool fits =
        area->columns >= NARROWEST_PAIR || (area->columns >= NARROWEST_STACK && frame->usual_rows >= LOWEST_STACK);
    bool is_usual = fits && (self->detail_rows || area->columns >= NARROWEST_PAIR);
    if (is_usual == frame->detail_toggled) return detail;
    if (!fits) return area_cut_top(area, area->rows);
    if (area->columns >= NARROWEST_PAIR) {
        detail = area_cut_right(area, MIN(area->columns * 7 / 20, WIDEST_DETAIL));
        struct area list = *area;
        canvas_fill(frame->canvas, area_cut_right(&list, 1), "│"); // under the scroll bar
    } else if (area->rows >= LOWEST_STACK) {
        size_t rows = MIN(MAX(self->detail_rows, frame->usual_rows / 3), frame->usual_rows / 2 - 1);
        size_t news = frame->usual_rows - MIN(area->rows, frame->usual_rows); // takes its room from the detail first
        detail = area_cut_bottom(area, MAX(rows - MIN(news, rows), LOWEST_DETAIL));
        canvas_fill(frame->canvas, area_cut_bottom(area, 1), "─");
    }
    return detail;
}

gdbg_status *list_view_draw(struct view *view, struct view_frame *frame) {
    struct list_view *self = (struct list_view *)view;
    page_release(STEAL(self->detail));
    self->detail_shown = 0;
    if (!self->listing) {
        draw_problem(self, frame);
        return NULL;
    }
    struct area detail = cut_detail(self, frame);
    draw_rows(self, frame->canvas, frame->area);
    self->listing->class->summarise(self->listing, &frame->summary);
    if (self->listing->count) text_printf(&frame->position, "%zu/%zu", self->listing->cursor + 1, self->listing->count);
    return detail.rows ? draw_detail(self, frame->canvas, detail) : NULL;
}

// Obeying

static gdbg_status *walk(struct list_view *self, int direction, struct reply *reply) {
    struct listing *listing = self->listing;
    bool handled = false;
    if (listing->class->walk) TRY(listing->class->walk(listing, direction, &handled));
    struct pick pick = listing_pick(listing);
    if (handled || direction || !pick.node) return NULL;
    text_add(&reply->command, pick.entry || pick.is_value ? "pt " : "ni -a ");
    if (pick.entry || pick.is_value)
        pick_write_value(self->view.shell, pick, &reply->command);
    else
        pick_write_node(pick, &reply->command);
    return NULL;
}

// A click on the row that has the cursor opens it.
static gdbg_status *point_at(struct list_view *self, struct order order, struct reply *reply) {
    size_t index = self->window.top + (order.row - self->rows.top) / MAX(self->listing->class->lines, 1);
    if (!area_holds(self->rows, order.row, order.column) || index >= self->listing->count) return NULL;
    if (index == self->listing->cursor) return walk(self, 0, reply);
    self->listing->cursor = index;
    return NULL;
}

static gdbg_status *find(struct list_view *self, const struct regex *regex, int direction) {
    if (listing_find(self->listing, regex, direction)) return NULL;
    return regex ? view_no_match(&self->view) : status_new(GDBG_NOT_FOUND, "no tensor here has NaN or Inf");
}

static gdbg_status *step_link(struct list_view *self, struct link_cursor from, int direction) {
    if (!self->detail) return status_new(GDBG_NOT_FOUND, "the links are in the detail pane, which d shows");
    self->link = from;
    return links_step(self->detail, self->detail_shown, direction, &self->link);
}

gdbg_status *list_view_obey(struct view *view, struct order order, struct reply *reply) {
    struct list_view *self = (struct list_view *)view;
    struct link_cursor link = self->link;
    self->link = (struct link_cursor){0};
    reply->declined = !self->listing;
    if (reply->declined) return NULL;
    switch (order.request) {
    case REQUEST_ENTER:
        return link.link && self->detail ? links_write(self->detail, link, &reply->command) : walk(self, 0, reply);
    case REQUEST_LEFT: return walk(self, -1, reply);
    case REQUEST_RIGHT: return walk(self, 1, reply);
    case REQUEST_NEXT_LINK: return step_link(self, link, 1);
    case REQUEST_PREVIOUS_LINK: return step_link(self, link, -1);
    case REQUEST_SEARCH:
    case REQUEST_NEXT_MATCH: return find(self, view->search, 1);
    case REQUEST_PREVIOUS_MATCH: return find(self, view->search, -1);
    case REQUEST_NEXT_BAD: return find(self, NULL, 1);
    case REQUEST_PREVIOUS_BAD: return find(self, NULL, -1);
    case REQUEST_POINT: return point_at(self, order, reply);
    default:
        reply->declined = !scroll_obey(&self->window, &self->listing->cursor, self->listing->count, order.request);
        return NULL;
    }
}
