#include "ui/curses/actions.h"

#include "ui/common/line_editor.h"
#include "ui/curses/prompt.h"

#include <inttypes.h>

// Commands

static gdbg_status *write_command(struct browser *browser, const char *form, struct pick pick, struct text *out) {
    const char *last = strrchr(form, ' ') + 1;
    text_append(out, form, (size_t)(last - form));
    if (strcmp(last, "NODE") == 0)
        pick_write_node(pick, out);
    else if (strcmp(last, "TENSOR") == 0)
        pick_write_tensor(pick, out);
    else if (bytes_start_with(bytes_of(form), bytes_of("why ")))
        pick_write_execution(browser->shell, pick, out);
    else
        pick_write_value(browser->shell, pick, out);
    const struct view *view = browser_front(browser);
    if (strcmp(last, "PLANE") == 0 && view->class->write_plane) view->class->write_plane(view, out);
    return text_status(out);
}

static gdbg_status *act_on_pick(struct browser *browser, enum request request) {
    struct pick pick = browser_pick(browser);
    if (!pick.node && request != REQUEST_WHY) return status_new(GDBG_NOT_FOUND, "the cursor is on no tensor or node");
    SCOPED(text) command = {0};
    if (!pick.node)
        text_add(&command, "why");
    else if (request == REQUEST_BREAKPOINT)
        pick_write_toggle(browser->shell, pick, &command);
    else
        TRY(write_command(browser, bindings[request].command, pick, &command));
    TRY(text_status(&command));
    browser_execute(browser, (struct pending_command){command.data, .subject = pick});
    return NULL;
}

static gdbg_status *change_run(struct browser *browser, int direction) {
    uint64_t run = situation_run_beside(browser->shell, direction);
    if (!run) return status_new(GDBG_OUT_OF_RANGE, "there is no %s run", direction < 0 ? "earlier" : "later");
    char command[sizeof "goto 18446744073709551615"];
    snprintf(command, sizeof command, "goto %" PRIu64, run);
    browser_execute(browser, (struct pending_command){command});
    return NULL;
}

// Orders

static gdbg_status *ask_view(struct browser *browser, struct order order, bool *declined) {
    struct view *view = browser_front(browser);
    struct reply reply = {.interrupt = browser->console->interrupt};
    gdbg_status *problem = view->class->obey(view, order, &reply);
    SCOPED(text) command = reply.command;
    TRY(problem);
    TRY(text_status(&command));
    if (command.size) browser_execute(browser, (struct pending_command){command.data});
    if (declined) *declined = reply.declined;
    return NULL;
}

static bool quitting_asks(const struct browser *browser) {
    SCOPED(text) loss = {0};
    return shell_has_much_to_lose(browser->shell, &loss);
}

// Quitting ends what may have been a long hunt, so one q too many must not do it.
static void close_view(struct browser *browser) {
    struct view_history *history = &browser->history;
    if (history->at > 0)
        view_history_close(history, view_history_front(history));
    else if (browser->warned || !browser->situation.live || !browser->situation.has_run || quitting_asks(browser))
        browser_execute(browser, (struct pending_command){bindings[REQUEST_QUIT].command});
    else if (browser_news(browser))
        page_say(browser->news, STYLE_WARNING, "Press q again to quit. `:keep` first would keep the dumps.");
}

static gdbg_status *cancel(struct browser *browser) {
    struct view *view = browser_front(browser);
    if (view->search) return view_set_search(view, "");
    bool declined = false;
    TRY(ask_view(browser, (struct order){REQUEST_CANCEL}, &declined));
    if (declined) status_free(view_history_move(&browser->history, -1));
    return NULL;
}

static gdbg_status *search_again(struct browser *browser, enum request request) {
    const struct view *view = browser_front(browser);
    if (view->search) return ask_view(browser, (struct order){request}, NULL);
    if (view->tab != REQUEST_STEPPER || request != REQUEST_NEXT_MATCH)
        return status_new(GDBG_NOT_FOUND, "there is no search to repeat: / starts one");
    browser_execute(browser, (struct pending_command){bindings[REQUEST_STEP_OVER].command});
    return NULL;
}

static void ask_user(struct browser *browser, enum request request) {
    browser->asking = request;
    prompt_begin(request == REQUEST_RANGES ? "highlight [low,high]: " : bindings[request].keys);
}

static gdbg_status *perform(struct browser *browser, struct order order) {
    const struct key_binding *binding = &bindings[order.request];
    if (binding->live && !browser->situation.live)
        return status_new(GDBG_NOT_FOUND, "that needs a model that runs, and these are only its dumps");
    if (binding->group == KEYS_VIEWS) return browser_open_tab(browser, order.request);
    if (binding->group == KEYS_PICK) return act_on_pick(browser, order.request);
    switch (order.request) {
    case REQUEST_NONE: break;
    case REQUEST_COMMAND:
    case REQUEST_SEARCH:
    case REQUEST_GO_TO:
    case REQUEST_RANGES: ask_user(browser, order.request); break;
    case REQUEST_KEYS:
        if (browser_front(browser)->tab != REQUEST_KEYS) return browser_open_tab(browser, REQUEST_KEYS);
        close_view(browser);
        break;
    case REQUEST_CLOSE: close_view(browser); break;
    case REQUEST_CANCEL: return cancel(browser);
    case REQUEST_BACK: return view_history_move(&browser->history, -1);
    case REQUEST_FORWARD: return view_history_move(&browser->history, 1);
    case REQUEST_DETAIL: browser->detail_toggled = !browser->detail_toggled; break;
    case REQUEST_REDRAW: browser->garbled = true; break;
    case REQUEST_NEXT_MATCH:
    case REQUEST_PREVIOUS_MATCH: return search_again(browser, order.request);
    case REQUEST_EARLIER_RUN: return change_run(browser, -1);
    case REQUEST_LATER_RUN: return change_run(browser, 1);
    case REQUEST_FOLLOW: browser_execute(browser, (struct pending_command){order.argument}); break;
    case REQUEST_MOUSE:
        browser_execute(browser, (struct pending_command){browser->situation.wants_mouse ? "mouse off" : "mouse on"});
        break;
    default:
        if (!binding->command) return ask_view(browser, order, NULL);
        if (order.request == REQUEST_EXIT_STEPPER && !browser->situation.stepping)
            return status_new(GDBG_NOT_FOUND, "the stepper is not open");
        browser_execute(browser, (struct pending_command){binding->command});
    }
    return NULL;
}

// The prompt

static gdbg_status *search(struct browser *browser, const char *pattern) {
    struct view *view = browser_front(browser);
    if (!*pattern) return view->search ? ask_view(browser, (struct order){REQUEST_NEXT_MATCH}, NULL) : NULL;
    TRY(view_set_search(view, pattern));
    return ask_view(browser, (struct order){REQUEST_SEARCH}, NULL);
}

// As in tfdbg, the command line also takes /RE and @[i,j].
static gdbg_status *take_line(struct browser *browser, enum request asked, const char *line) {
    if (asked == REQUEST_COMMAND) {
        line_editor_remember(line);
        if (*line == '/' || *line == '@') asked = *line++ == '/' ? REQUEST_SEARCH : REQUEST_GO_TO;
    }
    if (asked == REQUEST_SEARCH) return search(browser, line);
    if (asked == REQUEST_COMMAND) {
        browser_execute(browser, (struct pending_command){line});
        return NULL;
    }
    bool declined = false;
    TRY(ask_view(browser, (struct order){asked, line}, &declined));
    return declined ? status_new(GDBG_NOT_FOUND, "@ goes to an element, so open a tensor first") : NULL;
}

static bool is_narrowing(struct browser *browser) {
    return browser->asking == REQUEST_SEARCH && browser_front(browser)->class->narrow;
}

static gdbg_status *abandon_line(struct browser *browser) {
    bool was_narrowing = is_narrowing(browser);
    browser->asking = REQUEST_NONE;
    prompt_abandon();
    return was_narrowing ? view_set_search(browser_front(browser), "") : NULL;
}

static bool is_key(struct terminal_event event, const char *name) { return strcmp(event.name, name) == 0; }

static gdbg_status *edit_line(struct browser *browser, struct terminal_event event) {
    if (is_key(event, "Esc") || (is_key(event, "Backspace") && !*prompt_line())) return abandon_line(browser);
    bool is_command = browser->asking == REQUEST_COMMAND;
    if (is_key(event, "PgUp") || is_key(event, "PgDn") || is_key(event, "Ctrl-L") ||
        (!is_command && (is_key(event, "Up") || is_key(event, "Down"))))
        return perform(browser, (struct order){keys_look_up(event.name, KEYS_NONE)});
    if (!is_command && is_key(event, "Tab")) return NULL;
    enum prompt_state state = prompt_type(event.bytes);
    if (state != PROMPT_ENTERED) return state == PROMPT_ABANDONED ? abandon_line(browser) : NULL;
    enum request asked = browser->asking;
    browser->asking = REQUEST_NONE;
    return take_line(browser, asked, prompt_line());
}

void actions_offer_words(void *context, char *const *words, size_t count) {
    struct browser *browser = context;
    size_t width = 0;
    for (size_t i = 0; i < count; i++) width = MAX(width, strlen(words[i]) + 2);
    size_t across = MAX(browser->body.columns / MAX(width, 1), 1);
    for (size_t first = 0; first < count && browser_news(browser); first += across) {
        struct row *row = page_row(browser->news);
        for (size_t i = first; i < MIN(first + across, count); i++)
            row_add(row, STYLE_NAME, "%-*s", (int)width, words[i]);
    }
}

// Events

static struct order order_of(struct browser *browser, struct terminal_event event) {
    switch (event.kind) {
    case EVENT_KEY: return (struct order){keys_look_up(event.name, browser_front(browser)->class->keys)};
    case EVENT_CLICK: return canvas_order_at(&browser->canvas, event.row, event.column);
    case EVENT_WHEEL_UP: return (struct order){REQUEST_WHEEL_UP};
    default: return (struct order){REQUEST_WHEEL_DOWN};
    }
}

static gdbg_status *take_interrupt(struct browser *browser) {
    browser->garbled = true;
    if (browser->asking) return abandon_line(browser);
    return status_new(GDBG_CANCELLED, "nothing is under way to cancel; Q quits");
}

static void take_answer(struct browser *browser, struct terminal_event event) {
    if (event.kind == EVENT_KEY && (is_key(event, "y") || is_key(event, "Y") || is_key(event, "Q")))
        browser_execute(browser, (struct pending_command){bindings[REQUEST_QUIT].command});
    browser->is_leaving = browser->warned = false;
}

static gdbg_status *take(struct browser *browser, struct terminal_event event) {
    if (browser->is_leaving) {
        take_answer(browser, event);
        return NULL;
    }
    if (event.kind == EVENT_SIGNAL) return take_interrupt(browser);
    if (browser->asking && event.kind == EVENT_KEY) return edit_line(browser, event);
    if (browser->asking && event.kind == EVENT_CLICK) {
        browser->asking = REQUEST_NONE;
        prompt_abandon();
    }
    struct order order = order_of(browser, event);
    if (order.request == REQUEST_NONE && event.kind == EVENT_KEY)
        return status_new(GDBG_NOT_FOUND, "%s does nothing here: ? lists the keys, and : takes a command", event.name);
    bool was_last = browser->history.at == 0;
    gdbg_status *problem = perform(browser, order);
    browser->warned = was_last && order.request == REQUEST_CLOSE;
    return problem;
}

void actions_take(struct browser *browser, struct terminal_event event) {
    if (event.kind == EVENT_SIGNAL && !atomic_exchange(browser->console->interrupt, false)) return;
    page_release(STEAL(browser->news));
    browser_report(browser, take(browser, event));
    if (!*browser->console->termination) *browser->console->interrupt = false; // it has cancelled a search, or was late
}

// Half a regex is often no regex, which is worth saying only when it is entered.
void actions_settle(struct browser *browser) {
    if (is_narrowing(browser)) status_free(view_set_search(browser_front(browser), prompt_line()));
    browser_front(browser);
    if (browser_news(browser)) message_log_tell_news(&browser->console->messages, browser->news);
}
