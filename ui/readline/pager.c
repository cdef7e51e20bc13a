#include "ui/readline/pager.h"

#include "ui/readline/input.h"

#include <termios.h>
#include <unistd.h>

// Gives 'q' for Ctrl-C and for the end of input.
static char read_key(const struct console *console) {
    struct termios usual, raw;
    if (tcgetattr(STDIN_FILENO, &usual) != 0) return 'q';
    raw = usual;
    raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    raw.c_cc[VMIN] = 1;
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    while (!input_wait(console) && !*console->interrupt) continue;
    char keys[8] = {0}; // an arrow is several bytes
    bool ended =
        *console->interrupt || read(STDIN_FILENO, keys, sizeof keys - 1) <= 0 || (cc_t)keys[0] == usual.c_cc[VEOF];
    tcsetattr(STDIN_FILENO, TCSANOW, &usual);
    if (ended || strcmp(keys, "\033") == 0) return 'q';
    return (char)(strcmp(keys, "\033[B") == 0 ? '\n' : keys[0]);
}

// How many more lines the user wants: 0 to stop, SIZE_MAX for all.
static size_t ask_for_more(const struct console *console, size_t rows_left, struct screen_size screen) {
    char prompt[96];
    snprintf(prompt, sizeof prompt, "-- %zu more rows: Space a screenful, Enter a row, a all, q stop --", rows_left);
    printf("%.*s", (int)screen.columns - 1, prompt);
    fflush(stdout);
    char key = read_key(console);
    printf("\r%*s\r", (int)MIN(strlen(prompt), screen.columns - 1), "");
    if (key == 'q' || key == 'Q') return 0;
    if (key == 'a') return SIZE_MAX;
    return key == '\n' || key == '\r' || key == 'j' ? 1 : screen.rows - 1;
}

void pager_show(struct console *console, const struct page *page, struct screen_size screen) {
    SCOPED(row) row = {0};
    size_t count = page_row_count(page), allowed = screen.rows - 1;
    for (size_t i = 0; i < count && !*console->interrupt; i++) {
        if (allowed == 0) allowed = ask_for_more(console, count - i, screen);
        if (allowed == 0 || !status_ok(page_read_row(page, i, &row))) break;
        console_write_row(&row, stdout);
        size_t lines = MAX(CEIL_DIV(row_width(&row), screen.columns), 1);
        allowed -= MIN(lines, allowed);
    }
    fflush(stdout);
}
