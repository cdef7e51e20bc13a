// The process's own command line.
#pragma once

#include "src/job/options.h"

#include <stdio.h>

enum action {
    ACTION_RUN,
    ACTION_WHY,
    ACTION_CHECK,
    ACTION_REDUCE,
    ACTION_INSPECT,
    ACTION_DIFF,
    ACTION_PRECISION,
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
    const char *out, *ui, *events, *transcript;
    const char *output, *check_command;
    const char *other; // diff's second operand
    char *devices[2];  // of its two sides, or NULL
    const char *dtype;
    double rtol;
    uint64_t memory_limit;
    bool batch, all;
    struct {
        const char *custom_objects;
        bool allow_code;
    } keras; // the Python package has acted on these already
};

// Borrows from `argv`. Even on failure, `debugger.json` is set if --json was given.
MUST_USE gdbg_status *arguments_parse(int argc, char **argv, struct arguments *out);
void arguments_free(struct arguments *arguments);

void arguments_print_help(FILE *stream);

// The tables, for the man page and completion.

struct action_def {
    const char *name, *operand, *help;
};

enum flag_kind {
    FLAG_SWITCH,
    FLAG_STRING,
    FLAG_STRINGS,
    FLAG_COUNT,
    FLAG_INTEGER,
    FLAG_SIZE,
    FLAG_TOLERANCE,
    FLAG_PAIR,
    FLAG_COMMAND,
    FLAG_SCRIPT,
    FLAG_ACTION
};

struct flag_def { // NOLINT(clang-analyzer-optin.performance.Padding): in the order that reads best in the table
    const char *name, *value; // `value` is NULL if it takes none
    enum flag_kind kind;
    size_t offset; // for FLAG_ACTION, the action
    unsigned actions;
    const char *help;
};

// NULL comes before the first and after the last.
const struct action_def *arguments_next_action(const struct action_def *action);
const struct flag_def *arguments_next_flag(const struct flag_def *flag);

const char *flag_dashes(const struct flag_def *flag);
bool flag_applies(const struct flag_def *flag, const struct action_def *action);
