// All that a front end knows of the debugger: it sends command lines and gets pages.
#pragma once

#include "src/page/page.h"

#include <stdio.h>

enum { EXIT_FINDING = 1, EXIT_BAD_INPUT = 2, EXIT_RUN_FAILED = 3, EXIT_INTERRUPTED = 130 };

struct page_sink {
    // The page is borrowed; retain it to keep it, and release it before the shell.
    void (*show)(void *context, struct page *page, bool failed);
    void *context;
    // For a front end that keeps its own history of what it has shown: does `back` (-1) or `forward` (1). May be NULL.
    gdbg_status *(*navigate)(void *context, int direction);
};

struct debugger;
struct shell;

MUST_USE gdbg_status *shell_new(struct debugger *debugger, struct page_sink sink, struct shell **out);
void shell_free(struct shell *shell);
DEFINE_AUTO(shell, shell_free)

// Says that a person is typing from now on: pages hint at what to do next, an empty line repeats a step, and mistakes
// do not count towards the exit status.
void shell_set_interactive(struct shell *shell, struct page_sink sink);
void shell_set_width(struct shell *shell, size_t columns);
// Sets the width too.
void shell_set_screen(struct shell *shell, struct screen screen);

// For the panes.
struct debugger *shell_debugger(const struct shell *shell);
// As shell_set_screen gave it.
struct screen shell_terminal(const struct shell *shell);

// Each shows one page for each command, a failed one too.
void shell_execute(struct shell *shell, const char *line);
void shell_execute_file(struct shell *shell, const char *path);
// Does the program's runs unwatched, and shows the last one's fetches.
void shell_run_plainly(struct shell *shell);
// Does them until a fetch holds NaN or Inf or a run fails, and finds out why. The exit status tells which.
void shell_explain(struct shell *shell, bool shown);
// Checks them, and sets the exit status likewise. With `stays`, the debugger is left at the end of the last.
void shell_check(struct shell *shell, bool shown, bool stays);
// Shows what has been opened and what to type first.
void shell_greet(struct shell *shell);

// Shows once more the page of the latest command, if that had one or failed.
void shell_show_latest(struct shell *shell);
// Makes a page that no command has made the latest, and keeps a reference to it.
void shell_set_latest(struct shell *shell, struct page *page);
// Drops the commands that wait for the next call of a program that uses the library.
void shell_forget_postponed(struct shell *shell);

// Whether no command has been given yet.
bool shell_is_fresh(const struct shell *shell);
// Whether the debugger stands where a hunt for the cause has stopped it.
bool shell_is_at_harm(const struct shell *shell);
bool shell_wants_pager(const struct shell *shell);
// Whether `quit` has been given, a script was interrupted, or the program that hosts the debugger has to go on.
bool shell_is_done(const struct shell *shell);
// Whether leaving now would lose enough work to ask first: many runs, or runs that took long. If so, writes a sentence
// that says what would go.
bool shell_has_much_to_lose(const struct shell *shell, struct text *out);
// Takes back a `quit`.
void shell_stay(struct shell *shell);
int shell_exit_status(const struct shell *shell);

// Where the debugger is, in a few words: "run 3, before loss/Log". Empty before the first run.
void shell_describe_position(const struct shell *shell, struct text *out);

// What the word that ends `line` could become. A zeroed one is empty.
struct completions {
    size_t word_start;
    bool paths; // it names a file, which the front end completes
    VEC(const char *) words;
    struct arena arena;
};
MUST_USE gdbg_status *shell_complete(const struct shell *shell, const char *line, struct completions *out);
void completions_free(struct completions *completions);
