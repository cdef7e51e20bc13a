#include "ui/curses/layout.h"

#include "ui/curses/prompt.h"
#include "ui/curses/wrap.h"

enum { NARROW = 60, ROOMY = 100 }; // columns

struct screen_layout {
    struct area title, tabs, body, status, bottom;
};

// On a low screen the bars go, one after another.
static struct screen_layout lay_out(struct area screen) {
    struct screen_layout layout = {0};
    size_t rows = screen.rows;
    layout.title = area_cut_top(&screen, rows >= 5);
    layout.tabs = area_cut_top(&screen, rows >= 12);
    layout.bottom = area_cut_bottom(&screen, 1);
    layout.status = area_cut_bottom(&screen, rows >= 8);
    layout.body = screen;
    return layout;
}

struct area layout_body(struct area screen) {
    return lay_out(screen).body;
}

// Draws a row in the area that was cut for it, as something to click on.
static void draw_button(struct canvas *canvas, struct area area, const struct row *row, enum tone tone,
                        enum request request) {
    canvas_row(canvas, area, row, (struct look){tone});
    canvas_add_target(canvas, area, request);
}

static void draw_arrow(struct canvas *canvas, struct area *line, enum tone tone, enum request request, bool leads) {
    SCOPED(row) row = {0};
    row_add(&row, STYLE_HEADING, " %s ", !leads ? " " : request == REQUEST_BACK ? "◂" : "▸");
    draw_button(canvas, area_cut_right(line, row_width(&row)), &row, tone, request);
}

static void draw_title(struct browser *browser, struct area line) {
    enum tone tone = browser->situation.alarming ? TONE_ALARM : TONE_BAR;
    const struct view_history *history = &browser->history;
    if (line.columns >= NARROW) {
        draw_arrow(&browser->canvas, &line, tone, REQUEST_FORWARD, history->at + 1 < history->count);
        draw_arrow(&browser->canvas, &line, tone, REQUEST_BACK, history->at > 0);
    }
    const char *name = line.columns >= NARROW ? " gdbg " : " ";
    canvas_text(&browser->canvas, area_cut_left(&line, strlen(name)), STYLE_HEADING, tone, name);
    SCOPED(row) row = {0};
    situation_describe(browser->shell, line.columns, &row);
    canvas_row(&browser->canvas, line, &row, (struct look){tone});
}

// The key of a tab that takes no room still works.
static bool has_something_to_show(const struct browser *browser, enum request tab) {
    const struct situation *situation = &browser->situation;
    if (bindings[tab].live && !situation->live) return false;
    switch (tab) {
    case REQUEST_STEPPER: return situation->paused || situation->stepping;
    case REQUEST_OUTPUT: return browser->console->messages.line_count > 0;
    case REQUEST_THREADS: return situation->has_threads;
    case REQUEST_QUEUES: return situation->has_queues;
    case REQUEST_PROFILE: return situation->has_profile;
    case REQUEST_VARIABLES: return situation->has_variables;
    case REQUEST_NEIGHBOURS: return false;
    default: return true;
    }
}

static void draw_tabs(struct browser *browser, struct area line, enum request front) {
    bool is_roomy = line.columns >= ROOMY;
    canvas_text(&browser->canvas, line, STYLE_PLAIN, TONE_TABS, "");
    for (enum request tab = 0; tab < REQUEST_COUNT; tab++) {
        if (bindings[tab].group != KEYS_VIEWS || (tab != front && !has_something_to_show(browser, tab))) continue;
        bool unread = tab == REQUEST_OUTPUT && browser->console->messages.output_count > browser->output_seen;
        SCOPED(row) row = {0};
        row_add(&row, STYLE_QUIET, " %.*s ", BYTES_ARGS(keys_first(tab)));
        row_add(&row, tab == front ? STYLE_HEADING : STYLE_PLAIN, "%s", bindings[tab].hint);
        row_add(&row, STYLE_WARNING, "%s%s", unread ? "•" : " ", is_roomy ? " " : "");
        if (row_width(&row) > line.columns) return;
        draw_button(&browser->canvas, area_cut_left(&line, row_width(&row)), &row,
                    tab == front ? TONE_CURSOR : TONE_TABS, tab);
    }
}

// Takes its room from the bottom of the body.
static void draw_news(struct browser *browser, struct area *body) {
    size_t count = browser->news ? page_row_count(browser->news) : 0, height = 0, fitting = 0;
    size_t most = MAX(body->rows * 2 / 5, 1), width = body->columns - MIN(2, body->columns);
    SCOPED(row) row = {0};
    for (; fitting < count && height < most; fitting++) {
        if (status_ok(page_read_row(browser->news, fitting, &row))) height += wrap_height(&row, width);
    }
    bool is_cut = fitting < count && most > 1;
    struct area area = area_cut_bottom(body, MIN(height, most));
    if (count && body->rows > most) canvas_fill(&browser->canvas, area_cut_bottom(body, 1), "─");
    area_cut_left(&area, 1);
    area_cut_right(&area, 1);
    struct area last = area_cut_bottom(&area, is_cut);
    size_t shown = 0;
    for (; shown < fitting && area.rows && status_ok(page_read_row(browser->news, shown, &row)); shown++)
        wrap_draw(&browser->canvas, &area, &row, (struct look){.links = REQUEST_FOLLOW});
    row_clear(&row);
    row_add(&row, STYLE_QUIET, "… and %zu more lines", count - shown);
    canvas_row(&browser->canvas, last, &row, (struct look){0});
}

static void draw_status(struct browser *browser, struct area line, const struct view *view, struct view_frame *frame) {
    SCOPED(row) row = {0};
    if (view->moment != browser->moment && view->command) row_add(&row, STYLE_BAD, " out of date ");
    if (view->pattern) row_add(&row, STYLE_HEADING, " /%s ", view->pattern);
    if (!browser->situation.wants_mouse) row_add(&row, STYLE_QUIET, " mouse off ");
    row_add(&row, STYLE_PLAIN, " %s ", text_string(&frame->position));
    canvas_row(&browser->canvas, area_cut_right(&line, MIN(row_width(&row), line.columns / 2)), &row,
               (struct look){TONE_BAR});
    canvas_text(&browser->canvas, area_cut_left(&line, 1), STYLE_PLAIN, TONE_BAR, "");
    canvas_row(&browser->canvas, line, &frame->summary, (struct look){TONE_BAR});
}

// Draws a hint at one end of the line, if it fits.
static void draw_hint(struct browser *browser, struct area *line, struct hint hint, bool at_right) {
    struct bytes key = keys_first(hint.request);
    if (browser->canvas.utf8 && (hint.request == REQUEST_LEFT || hint.request == REQUEST_RIGHT))
        key = bytes_of(hint.request == REQUEST_LEFT ? "←" : "→");
    SCOPED(row) row = {0};
    row_add(&row, STYLE_COMMAND, " %.*s", BYTES_ARGS(key));
    row_add(&row, STYLE_PLAIN, " %s ", hint.label);
    size_t width = row_width(&row);
    if (width > line->columns || (bindings[hint.request].live && !browser->situation.live)) return;
    draw_button(&browser->canvas, at_right ? area_cut_right(line, width) : area_cut_left(line, width), &row, TONE_PLAIN,
                hint.request);
}

static void draw_hints(struct browser *browser, struct area line, const struct view *view) {
    struct hints always = {0}, own = {0};
    hints_add(&always, REQUEST_KEYS, NULL);
    hints_add(&always, REQUEST_CLOSE, browser->history.at ? NULL : "quit");
    hints_add(&always, REQUEST_COMMAND, line.columns < ROOMY ? "cmd" : NULL);
    for (size_t i = 0; i < always.count; i++) draw_hint(browser, &line, always.items[i], true);
    if (view->search && !view->class->narrow) hints_add(&own, REQUEST_NEXT_MATCH, NULL);
    if (view->search) hints_add(&own, REQUEST_CANCEL, NULL);
    view->class->hint(view, &browser->situation, &own);
    for (size_t i = 0; i < own.count; i++) draw_hint(browser, &line, own.items[i], false);
}

void layout_draw(struct browser *browser) {
    struct canvas *canvas = &browser->canvas;
    struct view *view = view_history_front(&browser->history);
    struct screen_layout layout = lay_out(canvas_whole());
    canvas_clear(canvas);
    draw_title(browser, layout.title);
    draw_tabs(browser, layout.tabs, view->tab);
    draw_news(browser, &layout.body);

    struct view_frame frame = {canvas, layout.body, browser->body.rows, browser->detail_toggled};
    AUTO(gdbg_status) problem = view->class->draw(view, &frame);
    if (problem) canvas_text(canvas, layout.body, STYLE_BAD, TONE_PLAIN, problem->message);
    draw_status(browser, layout.status, view, &frame);
    row_free(&frame.summary);
    text_free(&frame.position);

    if (!browser->asking) draw_hints(browser, layout.bottom, view);
    canvas_show(browser->asking ? prompt_draw(canvas, layout.bottom) : (struct area){0});
}
