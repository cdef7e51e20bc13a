// Commands are data: one record drives parsing, help, completion and the manual. A handler gets parsed values and fills
// a page; it never prints.
#pragma once

#include "src/commands/shell.h"
#include "src/debugger/debugger.h"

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
    ARG_SOURCE, // a file on the nodes' stacks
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

struct shell {
    struct debugger *debugger;
    struct page_sink sink;
    size_t width;
    struct screen screen;
    bool redirected; // the command under way
    bool interactive, done;
    int exit_status;
    gdbg_status *failure; // of the latest run to fail
    int script_depth;
    bool script_interrupted;
    char *repeatable;      // the line that an empty one stands for
    struct text postponed; // lines that wait for the next call of a program that uses the library
    FILE *usage_log;
    VEC(struct page *) visited;
    size_t visiting;         // in `visited`, plus one
    bool page_is_fresh;      // the one being visited is that of the latest command
    struct page *error_page; // of the latest command, if that failed
    struct page *revisited;  // set by a command that shows an earlier page in place of its own
};

// What the command under way may draw on. Its sizes are never 0.
struct screen shell_screen(const struct shell *shell);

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
