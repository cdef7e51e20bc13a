// The process's own command line.
#pragma once

#include "src/debugger/options.h"

#include <stdio.h>

enum action {
    ACTION_RUN,
    ACTION_WHY,
    ACTION_INSPECT,
    ACTION_DIFF,
    ACTION_SHOW,
    ACTION_DEVICES,
    ACTION_HELP,
    ACTION_VERSION
};

// An -ex or -x, in the order given.
struct script_item {
    const char *text;
    bool is_file;
};

struct arguments {
    enum action action;
    struct debugger_options debugger;
    VEC(struct script_item) script;
    const char *out, *ui, *events;
    const char *other; // diff's second operand
    double rtol;
    uint64_t memory_limit;
    bool batch, all;
};

// Borrows from `argv`. Even on failure, `debugger.json` is set if --json was given.
MUST_USE gdbg_status *arguments_parse(int argc, char **argv, struct arguments *out);
void arguments_free(struct arguments *arguments);

void arguments_print_help(FILE *stream);
