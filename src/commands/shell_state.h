// The inside of a shell, for the commands and for the library.
#pragma once

#include "src/commands/shell.h"
#include "src/debugger/debugger.h"
#include "src/diagnosis/errors/run_error.h"

struct shell {
    struct debugger *debugger;
    struct page_sink sink;
    size_t width;
    struct screen screen;
    bool redirected; // the command under way
    bool interactive, done;
    int exit_status;
    double running_seconds; // that the commands which reached new runs have taken
    gdbg_status *failure;   // of the latest run to fail
    struct error_place failure_place;
    uint64_t hunted_run; // where the latest hunt ended
    int script_depth;
    bool script_interrupted;
    char *repeatable;                   // the line that an empty one stands for
    struct text postponed;              // lines that wait for the next call of a program that uses the library
    struct kept_comparison *comparison; // the latest, or NULL
    FILE *usage_log;
    VEC(struct page *) visited;
    size_t visiting;         // in `visited`, plus one
    bool page_is_fresh;      // the one being visited is that of the latest command
    struct page *error_page; // of the latest command, if that failed
    struct page *revisited;  // set by a command that shows an earlier page in place of its own
};

// What the command under way may draw on. Its sizes are never 0.
struct screen shell_screen(const struct shell *shell);

// The page of a command that has moved the debugger. `order` is what led there, or NULL after stepping.
struct run_order;
MUST_USE gdbg_status *shell_show_stop(struct shell *shell, const struct run_order *order, struct page *page);

// Executes the lines that were postponed, some of which may be so again.
void shell_execute_postponed(struct shell *shell, struct page_sink sink);
// Executes `line` in place of the first of them.
void shell_execute_instead(struct shell *shell, const char *line, struct page_sink sink);

// Executes a file of commands. Fails only if it cannot be read.
MUST_USE gdbg_status *shell_source(struct shell *shell, const char *path);

// For a script: the first that is not 0 becomes its exit status, unless it is interrupted later.
void shell_note_status(struct shell *shell, int exit_status);
// Takes over the error with which a run has just failed, looks into it, and keeps it for `why`.
void shell_note_failure(struct shell *shell, gdbg_status *error);
// The page of `gdbg why`: does the program's runs until a fetch is bad or one fails.
MUST_USE gdbg_status *hunt_and_explain(struct shell *shell, struct page *page);
