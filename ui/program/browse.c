#include "ui/program/browse.h"

#include "ui/curses/full_screen.h"
#include "ui/curses/terminal.h"

bool browses_answer(const struct arguments *arguments) {
    return arguments->ui && strcmp(arguments->ui, "curses") == 0 && !arguments->batch && !arguments->debugger.json &&
           terminal_is_capable();
}

void browse_answer(struct shell *shell, struct page *page, struct console *console) {
    if (shell_is_done(shell) || *console->interrupt) return;
    if (page) shell_set_latest(shell, page);
    curses_interact(shell, console);
}
