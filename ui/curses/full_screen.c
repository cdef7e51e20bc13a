#include "ui/curses/full_screen.h"

#include "ui/curses/actions.h"
#include "ui/curses/layout.h"
#include "ui/curses/prompt.h"

#include <locale.h>

static void show_progress(void *busy, const char *line) { busy_set_progress(busy, line); }

static bool goes_on(const struct browser *browser) {
    return !shell_is_done(browser->shell) && !*browser->console->termination;
}

// Does all the work that an event brings, and what comes after the last of those that are waiting.
static void respond(struct browser *browser, struct terminal_event event) {
    while (event.kind != EVENT_NONE) {
        busy_begin(browser->busy);
        actions_take(browser, event);
        busy_end(browser->busy);
        if (!goes_on(browser)) return;
        event = browser->asking ? terminal_read() : (struct terminal_event){EVENT_NONE};
    }
    terminal_catch_up();
    struct area body = layout_body(canvas_whole());
    busy_begin(browser->busy);
    browser_fit(browser, body);
    actions_settle(browser);
    busy_end(browser->busy);
}

static gdbg_status *browse(struct browser *browser) {
    browser->canvas = canvas_start();
    TRY(busy_new(&browser->canvas, &browser->busy));
    browser->console->full_screen = (struct full_screen){show_progress, browser->busy};
    browser_fit(browser, layout_body(canvas_whole()));
    TRY(browser_start(browser));
    TRY(ALLOCATED(view_history_front(&browser->history)));
    for (struct terminal_event event = {0}; event.kind != EVENT_HANG_UP; event = terminal_wait(browser->console)) {
        respond(browser, event);
        if (!goes_on(browser)) break;
        terminal_take_mouse(browser->situation.wants_mouse);
        if (browser->garbled) terminal_forget_screen();
        browser->garbled = false;
        layout_draw(browser);
    }
    return NULL;
}

// A program that hosts gdbg need not have set a locale, so the thread takes the environment's for the time being.
bool curses_interact(struct shell *shell, struct console *console) {
    if (!terminal_is_capable()) return false;
    locale_t characters = newlocale(LC_CTYPE_MASK, "", (locale_t)0), earlier = uselocale(characters);
    struct browser browser = {shell, console};
    prompt_open(shell, actions_offer_words, &browser);
    AUTO(gdbg_status) problem = terminal_open();
    if (!problem) {
        problem = browse(&browser);
        console->full_screen = (struct full_screen){0};
        browser_free(&browser);
        terminal_close();
    }
    prompt_close();
    uselocale(earlier);
    if (characters) freelocale(characters);
    shell_set_interactive(shell, console_sink(console));
    shell_set_screen(shell, console_screen());
    if (problem) console_show_error(console, problem);
    return !problem;
}
