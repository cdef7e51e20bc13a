// Commands are data: one record drives parsing, help, completion and the manual. A handler gets parsed values and fills
// a page; it never prints.
#pragma once

#include "src/commands/shell.h"

// What an argument holds, which also says how it is completed. Unless noted it is a `const char *`, NULL if not given.
enum arg_kind {
    ARG_FLAG,   // bool
    ARG_NUMBER, // int64_t, at least `least`; `fallback` if not given
    ARG_CHOICE, // int: the index in `choices`, 0 if not given
    ARG_REGEX,  // const struct regex *, which matches from the start
    ARG_FILTER, // const struct filter *
    ARG_WORD,
    ARG_PATH,
    ARG_OUTPUT, // a path that is written, so it may not be one of the debugger's inputs
    ARG_NODE,
    ARG_OP,
    ARG_TENSOR,
    ARG_FEED,
    ARG_VARIABLE,
    ARG_SETTING,
    ARG_THREAD,
    ARG_SOURCE,  // a file on the nodes' stacks
    ARG_SUBJECT, // ARG_EXPRESSION if a backquote follows, and else ARG_TENSOR
    // These take the rest of the line.
    ARG_EXPRESSION, // up to the command's next flag; quotes round the whole are dropped
    ARG_VALUE,      // as typed
    ARG_COMMAND,
};

struct command_arg {
    const char *name; // "--all" or "if" for a flag; "TENSOR" for a positional argument
    enum arg_kind kind;
    size_t offset;
    const char *help;
    const char *brief;      // "-a"
    const char *value_name; // of a flag that takes a value
    const char *choices;    // "a|b"
    bool optional;          // of a positional argument
    int64_t least, fallback;
};

static inline bool arg_is_positional(const struct command_arg *arg) {
    return arg->name[0] >= 'A' && arg->name[0] <= 'Z';
}

// What the argument holds if it starts at `rest`.
static inline enum arg_kind arg_kind_at(const struct command_arg *arg, const char *rest) {
    return arg->kind != ARG_SUBJECT ? arg->kind : strchr(rest, '`') ? ARG_EXPRESSION : ARG_TENSOR;
}

struct command {
    const char *name;    // one word, or two: "filter add". NULL ends a table.
    const char *aliases; // separated by spaces; may be NULL
    const char *summary;
    gdbg_status *(*run)(struct shell *shell, const void *args, struct page *page);
    const struct command_arg *args; // ends with a NULL name; may be NULL
    size_t args_size;
    const char *example; // a test runs it on the example model
    const char *details; // may be NULL
    bool live;           // needs a model that runs, not dumps
    bool repeats;        // on an empty line
    bool navigates;      // its page is not one to come `back` to
};

// For a command's record.
#define ARGS(type, ...) (const struct command_arg[]){__VA_ARGS__, {0}}, sizeof(struct type)
#define NO_ARGS NULL, 0

struct command_group {
    const char *title;
    const struct command *const *tables; // ends with NULL
};
extern const struct command_group command_groups[]; // ends with a NULL title

// The commands in the order of the help; NULL past the last.
const struct command *command_at(size_t index);

// The command that `*line` starts with. Moves `*line` past its name.
MUST_USE gdbg_status *command_find(const char **line, const struct command **out);

// "print_tensor [-a] [-n I] TENSOR".
void command_write_usage(const struct command *command, struct text *out);
// The flag that `word` is, or NULL.
const struct command_arg *command_find_flag(const struct command *command, struct bytes word);
