#include "ui/curses/terminal.h"

#include "ui/curses/terminal_signals.h"

#include <curses.h>
#include <poll.h>
#include <term.h>
#include <unistd.h>

#undef columns // term.h makes a macro of every capability

enum {
    ESCAPE_MILLISECONDS = 25,
    GLANCE_MILLISECONDS = 250, // a signal may go to another thread, and then it does not end a wait
    ESCAPE = 033,
    RUBOUT = 0177,
};

static struct {
    SCREEN *screen;
    TERMINAL *earlier; // readline's
    bool has_mouse;
} terminal;

static const char *capability(const char *name) {
    const char *value = tigetstr(name);
    return value ? value : "";
}

bool terminal_is_capable(void) {
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) return false;
    TERMINAL *earlier = set_curterm(NULL);
    int problem = 0;
    bool can = setupterm(NULL, STDOUT_FILENO, &problem) == OK && *capability("cup");
    if (cur_term) del_curterm(cur_term);
    set_curterm(earlier);
    return can;
}

// Without the delays, "$<2>", that only curses knows how to keep.
static void add_capability(struct text *out, const char *name) {
    const char *value = capability(name), *delay = strstr(value, "$<");
    text_append(out, value, delay ? (size_t)(delay - value) : strlen(value));
}

static void arm_signals(void) {
    static const char *const leaving[] = {"sgr0", "cnorm", "rmkx", "ll", "rmcup"};
    SCOPED(text) leave = {0};
    SCOPED(text) enter = {0};
    if (*capability("kmous")) text_add(&leave, "\033[?1000;1006l");
    for (size_t i = 0; i < ARRAY_SIZE(leaving); i++) add_capability(&leave, leaving[i]);
    add_capability(&enter, "smcup");
    terminal_signals_arm(text_string(&leave), text_string(&enter));
}

gdbg_status *terminal_open(void) {
    terminal.earlier = set_curterm(NULL);
    fflush(stdout);
    terminal_signals_install();
    use_env(false); // an inherited LINES or COLUMNS would fix the size for good
    use_tioctl(true);
    terminal.screen = newterm(NULL, stdout, stdin);
    if (!terminal.screen) {
        set_curterm(terminal.earlier);
        terminal_signals_remove();
        return status_new(GDBG_UNAVAILABLE, "curses could not start");
    }
    cbreak();
    noecho();
    nonl();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    idlok(stdscr, true);
    typeahead(-1);
    set_escdelay(ESCAPE_MILLISECONDS);
    mouseinterval(0);
    arm_signals();
    return NULL;
}

void terminal_close(void) {
    terminal_take_mouse(false);
    endwin();
    delscreen(STEAL(terminal.screen));
    set_curterm(terminal.earlier);
    terminal_signals_remove();
}

bool terminal_catch_up(void) {
    bool continued = terminal_signals_was_continued();
    struct screen_size size = console_size();
    bool resized = size.rows && size.columns && is_term_resized((int)size.rows, (int)MIN(size.columns, INT16_MAX));
    if (continued) endwin(); // so that the next drawing sets every mode again
    if (resized) resize_term((int)size.rows, (int)MIN(size.columns, INT16_MAX));
    if (continued || resized) terminal_forget_screen();
    return continued || resized;
}

void terminal_forget_screen(void) { clearok(curscr, true); }

void terminal_take_mouse(bool taken) {
    if (taken != terminal.has_mouse) mousemask(taken ? BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED : 0, NULL);
    terminal.has_mouse = taken;
}

// Reading

static const struct named_key {
    bool is_function; // curses's codes overlap those of characters
    wint_t code;
    const char *name, *bytes;
} named_keys[] = {
    {false, '\r', "Enter", "\r"},
    {false, '\n', "Enter", "\r"},
    {false, '\t', "Tab", "\t"},
    {false, ' ', "Space", " "},
    {false, '\b', "Backspace", "\177"},
    {false, RUBOUT, "Backspace", "\177"},
    {false, ESCAPE, "Esc", "\033"},
    {true, KEY_ENTER, "Enter", "\r"},
    {true, KEY_BACKSPACE, "Backspace", "\177"},
    {true, KEY_BTAB, "Shift-Tab", ""},
    {true, KEY_UP, "Up", "\033[A"},
    {true, KEY_DOWN, "Down", "\033[B"},
    {true, KEY_RIGHT, "Right", "\033[C"},
    {true, KEY_LEFT, "Left", "\033[D"},
    {true, KEY_HOME, "Home", "\033[H"},
    {true, KEY_END, "End", "\033[F"},
    {true, KEY_DC, "Delete", "\033[3~"},
    {true, KEY_PPAGE, "PgUp", ""},
    {true, KEY_NPAGE, "PgDn", ""},
    {true, KEY_F(1), "F1", ""},
};

static struct terminal_event key_event(bool is_function, wint_t code) {
    struct terminal_event event = {EVENT_KEY};
    for (const struct named_key *key = named_keys; key < named_keys + ARRAY_SIZE(named_keys); key++) {
        if (key->is_function != is_function || key->code != code) continue;
        snprintf(event.name, sizeof event.name, "%s", key->name);
        snprintf(event.bytes, sizeof event.bytes, "%s", key->bytes);
        return event;
    }
    if (is_function) { // of those that have no fixed code, readline moves by words with two
        const char *name = keyname((int)code);
        if (name && strcmp(name, "kLFT5") == 0) return (struct terminal_event){EVENT_KEY, "Ctrl-Left", "\033b"};
        if (name && strcmp(name, "kRIT5") == 0) return (struct terminal_event){EVENT_KEY, "Ctrl-Right", "\033f"};
        return event;
    }
    if (code > 0x10ffff) return event;
    utf8_encode(code, event.bytes);
    if (code < ' ')
        snprintf(event.name, sizeof event.name, "Ctrl-%c", (char)('@' + code));
    else
        memcpy(event.name, event.bytes, sizeof event.name);
    return event;
}

static struct terminal_event mouse_event(void) {
    MEVENT mouse;
    if (getmouse(&mouse) != OK || mouse.y < 0 || mouse.x < 0) return (struct terminal_event){EVENT_NONE};
    return (struct terminal_event){mouse.bstate & BUTTON1_PRESSED   ? EVENT_CLICK
                                   : mouse.bstate & BUTTON4_PRESSED ? EVENT_WHEEL_UP
                                   : mouse.bstate & BUTTON5_PRESSED ? EVENT_WHEEL_DOWN
                                                                    : EVENT_NONE,
                                   .row = (size_t)mouse.y, .column = (size_t)mouse.x};
}

// The rest of a sequence that terminfo does not know must not be taken for keys.
static void skip_sequence(void) {
    for (int byte = ' '; byte >= ' ' && byte < '@';) byte = getch();
}

// An escape with more bytes right behind it is Alt with a key, or starts a sequence.
static struct terminal_event escape_event(void) {
    int next = getch();
    bool is_alt = (next >= 'a' && next <= 'z') || next == '.' || next == RUBOUT || next == KEY_BACKSPACE;
    if (is_alt) return (struct terminal_event){EVENT_KEY, "Alt", {ESCAPE, (char)MIN(next, RUBOUT)}};
    if (next == '[' || next == 'O') {
        skip_sequence();
        return (struct terminal_event){EVENT_NONE};
    }
    if (next != ERR) ungetch(next);
    return key_event(false, ESCAPE);
}

struct terminal_event terminal_read(void) {
    for (;;) {
        wint_t code = 0;
        int kind = get_wch(&code);
        if (kind == ERR) return (struct terminal_event){EVENT_NONE};
        bool is_function = kind == KEY_CODE_YES;
        struct terminal_event event = is_function && code == KEY_MOUSE ? mouse_event()
                                      : !is_function && code == ESCAPE ? escape_event()
                                                                       : key_event(is_function, code);
        if (event.kind == EVENT_KEY ? event.name[0] != '\0' : event.kind != EVENT_NONE) return event;
    }
}

struct terminal_event terminal_wait(const struct console *console) {
    for (;;) {
        if (*console->interrupt || *console->termination || terminal_catch_up())
            return (struct terminal_event){EVENT_SIGNAL};
        struct terminal_event event = terminal_read();
        if (event.kind != EVENT_NONE) return event;
        struct pollfd input = {STDIN_FILENO, POLLIN};
        if (poll(&input, 1, GLANCE_MILLISECONDS) > 0 && input.revents & (POLLHUP | POLLERR | POLLNVAL))
            return (struct terminal_event){EVENT_HANG_UP};
    }
}
