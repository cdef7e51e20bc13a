#include "ui/curses/browser.h"

#include "src/page/error.h"
#include "ui/curses/links.h"

enum { LONGEST_FAILURE = 3 }; // rows, of those that are only news

// News

struct page *browser_news(struct browser *browser) {
    if (!browser->news) status_free(page_new(false, &browser->news));
    return browser->news;
}

// That a key has nothing to do is hardly an error.
void browser_report(struct browser *browser, gdbg_status *problem) {
    AUTO(gdbg_status) owned = problem;
    if (!owned || !browser_news(browser)) return;
    if (owned->code == GDBG_NOT_FOUND || owned->code == GDBG_OUT_OF_RANGE || owned->code == GDBG_CANCELLED)
        page_say(browser->news, STYLE_WARNING, "%s", owned->message);
    else
        page_add_error(browser->news, owned);
}

static gdbg_status *tell_rows(struct browser *browser, const struct page *page, size_t first, size_t end) {
    TRY(ALLOCATED(browser_news(browser)));
    for (size_t i = first; i < end; i++) TRY(page_read_row(page, i, page_row(browser->news)));
    return NULL;
}

// Views

static void forget_subjects(struct view_history *history) {
    for (size_t i = 0; i < history->count; i++) history->views[i]->subject = (struct pick){0};
}

static void notice_moves(struct browser *browser) {
    if (!situation_update(&browser->situation, browser->shell)) return;
    browser->moment++;
    browser->pending.subject = (struct pick){0};
    forget_subjects(&browser->history);
}

// Making a listing may replay the run, which is a move too.
static void mark_fresh(struct browser *browser, struct view *view) {
    notice_moves(browser);
    view->moment = browser->moment;
}

struct view *browser_front(struct browser *browser) {
    struct view *view = view_history_front(&browser->history);
    if (view && view->class->refresh && view->moment != browser->moment) {
        view->class->refresh(view);
        mark_fresh(browser, view);
    }
    return view;
}

struct pick browser_pick(struct browser *browser) {
    const struct view *view = browser_front(browser);
    return view ? view->class->pick(view) : (struct pick){0};
}

static gdbg_status *new_list(struct browser *browser, enum request tab, struct view **out) {
    switch (tab) {
    case REQUEST_TENSORS: TRY(tensors_view_new(browser->shell, out)); break;
    case REQUEST_GRAPH: TRY(diagram_view_new(browser->shell, out)); break;
    case REQUEST_NEIGHBOURS: TRY(neighbours_view_new(browser->shell, out)); break;
    case REQUEST_VARIABLES: TRY(variables_view_new(browser->shell, out)); break;
    default: TRY(stepper_view_new(browser->shell, out));
    }
    (*out)->tab = tab;
    return NULL;
}

// Once something has run, the list takes the place of the greeting, so that closing a page leads there.
static void push(struct browser *browser, struct view *view) {
    struct view_history *history = &browser->history;
    if (history->count && history->views[0]->is_greeting && browser->situation.has_run) {
        struct view *list = NULL;
        if (view->class->refresh || view_history_find(history, REQUEST_TENSORS) ||
            !status_ok(new_list(browser, REQUEST_TENSORS, &list))) {
            view_history_close(history, history->views[0]);
        } else {
            view_free(history->views[0]);
            history->views[0] = list;
        }
    }
    view_history_push(history, view);
}

// Takes over a view of the page that the pending command has brought.
static gdbg_status *open_view(struct browser *browser, struct view *view) {
    const struct pending_command *pending = &browser->pending;
    view->tab = pending->tab;
    view->subject = pending->subject;
    view->moment = browser->moment;
    if (pending->redraws) view_history_close(&browser->history, view_history_front(&browser->history));
    push(browser, view);
    return pending->command ? ALLOCATED(view->command = memory_string(bytes_of(pending->command))) : NULL;
}

static gdbg_status *open_page(struct browser *browser, struct page *page) {
    struct view *view = NULL;
    TRY(page_view_new(browser->shell, page, &view));
    view->drawn_for = browser->body;
    return open_view(browser, view);
}

// Brings one of the lists to the front, without refreshing it.
static gdbg_status *open_list(struct browser *browser, enum request tab, struct view **out) {
    struct view *view = view_history_find(&browser->history, tab);
    if (!view) TRY(new_list(browser, tab, &view));
    push(browser, view);
    *out = view;
    return NULL;
}

static gdbg_status *open_output(struct browser *browser, struct page *page) {
    TRY(message_log_view(&browser->console->messages, page));
    browser->output_seen = browser->console->messages.output_count;
    TRY(open_page(browser, page));
    struct view *view = view_history_front(&browser->history);
    return view->class->obey(view, (struct order){REQUEST_BOTTOM}, &(struct reply){0});
}

static gdbg_status *open_own_page(struct browser *browser, enum request tab) {
    AUTO(page) page = NULL;
    TRY(page_new(false, &page));
    browser->pending = (struct pending_command){.tab = tab};
    if (tab == REQUEST_OUTPUT) return open_output(browser, page);
    const struct view *front = view_history_front(&browser->history);
    keys_describe(front ? front->class->keys : KEYS_NONE, browser->situation.live, page);
    return open_page(browser, page);
}

gdbg_status *browser_open_tab(struct browser *browser, enum request tab) {
    if (tab == REQUEST_OUTPUT || tab == REQUEST_KEYS) return open_own_page(browser, tab);
    if (bindings[tab].command) {
        browser_execute(browser, (struct pending_command){bindings[tab].command, tab});
        return NULL;
    }
    if (tab == REQUEST_GRAPH && !browser->situation.has_run) tab = REQUEST_NEIGHBOURS; // boxes are made of a run
    struct pick pick = tab == REQUEST_GRAPH || tab == REQUEST_NEIGHBOURS ? browser_pick(browser) : (struct pick){0};
    const struct view *from = view_history_front(&browser->history);
    if (from && !from->class->refresh) from = NULL; // only a list is sure to outlast the push
    struct view *view = NULL;
    TRY(open_list(browser, tab, &view));
    if (!pick.node && (tab != REQUEST_GRAPH || !from || from->tab != REQUEST_TENSORS)) return NULL;
    if (tab == REQUEST_GRAPH)
        diagram_view_centre(view, pick, from);
    else
        neighbours_view_centre(view, pick);
    mark_fresh(browser, view);
    return NULL;
}

// Pages

static gdbg_status *open_topic(struct browser *browser, struct page *page) {
    struct topic topic = page_topic(page);
    struct view *view = NULL;
    if (topic.kind == TOPIC_PAIRS) {
        TRY(pairs_view_new(browser->shell, page, &view));
        return open_view(browser, view);
    }
    if (topic.kind == TOPIC_VALUE) {
        TRY(grid_view_new(browser->shell, topic.data, browser->console->interrupt, &view));
        return open_view(browser, view);
    }
    if (topic.kind == TOPIC_STOP && browser->situation.paused) {
        TRY(open_list(browser, REQUEST_STEPPER, &view));
        view->moment = 0;
        return NULL;
    }
    const struct view *front = view_history_front(&browser->history);
    bool follows_runs = front && (front->tab == REQUEST_VARIABLES || front->tab == REQUEST_GRAPH);
    if (topic.kind == TOPIC_STOP && follows_runs) return NULL;
    TRY(open_list(browser, REQUEST_TENSORS, &view));
    tensors_view_show(view, topic.data, topic.kind == TOPIC_TENSORS);
    mark_fresh(browser, view);
    return NULL;
}

// A line or two with nothing to follow should not take the place of what the user is looking at.
static bool is_only_news(const struct browser *browser, const struct page *page, bool failed) {
    size_t count = page_row_count(page);
    if (browser->pending.tab || !browser->history.count) return count == 0;
    if (count > (failed ? LONGEST_FAILURE : 2)) return false;
    return count < 2 || !status_ok(links_step(page, count, 1, &(struct link_cursor){0}));
}

static gdbg_status *take_page(struct browser *browser, struct page *page, bool failed) {
    notice_moves(browser);
    struct topic topic = page_topic(page);
    if (topic.kind != TOPIC_NONE && topic.kind != TOPIC_PICTURE) {
        TRY(tell_rows(browser, page, topic.first_news, topic.end_news));
        return open_topic(browser, page);
    }
    return is_only_news(browser, page, failed) ? tell_rows(browser, page, 0, page_row_count(page))
                                               : open_page(browser, page);
}

static void show_page(void *browser, struct page *page, bool failed) {
    browser_report(browser, take_page(browser, page, failed));
}

static gdbg_status *navigate(void *browser, int direction) {
    return view_history_move(&((struct browser *)browser)->history, direction);
}

void browser_execute(struct browser *browser, struct pending_command pending) {
    browser->pending = pending;
    busy_set_task(browser->busy, pending.command);
    shell_execute(browser->shell, pending.command);
    browser->pending = (struct pending_command){0};
    notice_moves(browser);
    SCOPED(text) loss = {0};
    if (!shell_is_done(browser->shell) || browser->is_leaving || *browser->console->termination ||
        !shell_has_much_to_lose(browser->shell, &loss) || !browser_news(browser))
        return;
    shell_stay(browser->shell);
    browser->is_leaving = true;
    page_say(browser->news, STYLE_WARNING, "%s Quit anyway? (y or n)", text_string(&loss));
}

void browser_fit(struct browser *browser, struct area body) {
    browser->body = body;
    size_t margins = MIN(2, body.columns);
    shell_set_screen(browser->shell,
                     (struct screen){MAX(body.rows, 1), MAX(body.columns - margins, 1),
                                     palette_shows_pictures(browser->canvas.palette), browser->canvas.utf8});
    struct view *view = view_history_front(&browser->history);
    if (!view || !view->is_picture || !view->command || view->moment != browser->moment) return;
    if (view->drawn_for.rows == body.rows && view->drawn_for.columns == body.columns) return;
    view->drawn_for = body;
    AUTO_FREE char *command = memory_string(bytes_of(view->command));
    if (command) browser_execute(browser, (struct pending_command){command, .subject = view->subject, .redraws = true});
}

gdbg_status *browser_start(struct browser *browser) {
    shell_set_interactive(browser->shell, (struct page_sink){show_page, browser, navigate});
    browser->moment = 1;
    notice_moves(browser);
    shell_show_latest(browser->shell);
    if (browser->history.count) return NULL;
    if (browser->situation.live && browser->situation.has_run)
        return browser_open_tab(browser, browser->situation.paused        ? REQUEST_STEPPER
                                         : browser->situation.has_tensors ? REQUEST_TENSORS
                                                                          : REQUEST_RUN_INFO);
    shell_greet(browser->shell);
    if (!browser->situation.has_run && browser->history.count) browser->history.views[0]->is_greeting = true;
    return NULL;
}

void browser_free(struct browser *browser) {
    busy_free(browser->busy);
    view_history_free(&browser->history);
    page_release(browser->news);
    situation_free(&browser->situation);
    canvas_free(&browser->canvas);
}
