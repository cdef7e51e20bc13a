// From a line to a command and its arguments.
#pragma once

#include "base/regex.h"
#include "src/commands/command.h"
#include "src/watch/filter.h"

// A parsed line.
struct invocation {
    const struct command *command;
    void *args;
    const char *redirection; // the file after `>`, or NULL
    struct arena arena;
    VEC(struct regex *) regexes;
};

MUST_USE gdbg_status *invocation_parse(const char *line, const struct filters *filters, struct invocation *out);
void invocation_free(struct invocation *invocation);

// What separates words.
#define BLANKS " \t\n\v\f\r"

// The length of the word at `text`. A word ends at white space or `>`, except inside quotes and brackets.
size_t word_length(const char *text);
