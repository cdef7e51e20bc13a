// `hunt`.
#include "src/commands/tables.h"

static gdbg_status *hunt(struct shell *shell, const void *args, struct page *page) {
    (void)args;
    if (shell->debugger->driver.host)
        return status_new(GDBG_FAILED_PRECONDITION,
                          "the runs here are the program's calls, so use `run -f bad_fetch` and then `why`");
    int exit_status = shell->exit_status;
    gdbg_status *error = hunt_and_explain(shell, page);
    shell->exit_status = exit_status;
    shell->hunted_run = debugger_run_number(shell->debugger);
    if (!error && shell->debugger->stop == STOP_BREAKPOINT)
        page_say(page, STYLE_WARNING, "A breakpoint has ended the hunt early.");
    if (!error && shell->debugger->stop == STOP_WATCHPOINT)
        page_say(page, STYLE_WARNING, "A watchpoint has ended the hunt early.");
    return error;
}

const struct command hunting_commands[] = {
    {"hunt", NULL, "Run until a NaN or Inf does harm or a run fails, and say why.", hunt, NO_ARGS, "hunt",
     "This is `gdbg why` from where the debugger stands. Unlike `run -f has_inf_or_nan`, it goes past a mask, or an "
     "overflow that loss scaling makes up for. It stops in the run where the fault was born.",
     .live = true},
    {0},
};
