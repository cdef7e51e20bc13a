// The real gdbg binary, left running with its commands on a pipe, so that things can happen to it on the way.
#pragma once

#include "base/text.h"
#include "tests/support/program.h"

struct child {
    pid_t pid;
    int input, output; // the test's ends; it may close one and set it to -1
    struct text said;  // on standard output
    size_t seen;       // of that
};

// It has the home and the temporary folder that program_run gives.
void child_start(struct child *child, const char *const *words);
void child_type(const struct child *child, const char *lines);

// These wait: for words on standard output after those found before, or anywhere on standard error.
#define child_await(child, words) child_wait_for(child, words, false, __FILE__, __LINE__)
#define child_await_error(child, words) child_wait_for(child, words, true, __FILE__, __LINE__)
void child_wait_for(struct child *child, const char *words, bool on_error, const char *file, int line);

// Waits for it to end, with its input still open unless `hang_up`. The outcome has no `out`.
struct outcome child_finish(struct child *child, bool hang_up);
