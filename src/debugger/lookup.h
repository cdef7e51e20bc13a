// From the name of a tensor to its value in the current run.
#pragma once

#include "src/debugger/queries.h"

typedef VEC(size_t) index_list;

// "node:0[1, :]" in its parts. `slice` is NULL if there is none. tfdbg's device prefix and debug-op suffix are dropped.
// A name that the model has is taken whole, whatever is in it, and may be in quotes.
struct tensor_reference {
    char *name;
    const char *slice; // points into the text
};
MUST_USE gdbg_status *tensor_reference_parse(const struct model *model, const char *text, struct tensor_reference *out);
void tensor_reference_free(struct tensor_reference *reference);

// The dump's entries for a tensor, one for each execution and at least one. The error says why there is none.
MUST_USE gdbg_status *lookup_executions(struct debugger *debugger, const char *name, const struct dump **dump,
                                        index_list *out);

// The error for a tensor that the current run has not computed.
MUST_USE gdbg_status *lookup_explain_absence(const struct debugger *debugger, const char *name, const struct node *node,
                                             int slot);

// Which of `count` executions `number` picks, counting from the end if it is negative; and the entry of that.
MUST_USE gdbg_status *lookup_number(int64_t number, size_t count, size_t *out);
MUST_USE gdbg_status *lookup_pick(const struct dump *dump, const index_list *executions, int64_t number,
                                  const struct dump_entry **out);

// The variable whose handle the entry is, or NULL.
const struct node *lookup_variable_behind(const struct dump_entry *entry);
// The indices of the entries in which the run has read a resource variable whole.
MUST_USE gdbg_status *lookup_variable_reads(const struct dump *dump, const struct node *variable, index_list *out);

// What a name stands for: a variable as it is now, a constant as the next run will have it, or an execution in the
// dump.
struct found_value {
    struct edge tensor;
    gdbg_tensor *value;             // of the first two; NULL for a variable that is not initialised
    const struct dump *dump;        // the rest is for the third
    const struct dump_entry *entry; // the one picked
    index_list executions;
};
void found_value_free(struct found_value *found);
// For a command that was not told which execution to take.
#define NO_NUMBER INT64_MIN
// `number` picks an execution, and without one the last is. The handle of a variable stands for the variable: for its
// present value or, where there are only dumps, for its reads.
MUST_USE gdbg_status *lookup_value(struct debugger *debugger, const char *name, int64_t number,
                                   struct found_value *out);
// A variable as it is now, or what the next run will have for a constant or an input. The value may be NULL.
MUST_USE gdbg_status *lookup_standing_value(const struct debugger *debugger, const struct node *node,
                                            struct found_value *out);
// Gives a reference to the value, and fails if there is none.
MUST_USE gdbg_status *found_value_read(const struct found_value *found, gdbg_tensor **out);

// The N of "[N]" after a name in backquotes, or NO_NUMBER.
MUST_USE gdbg_status *tensor_reference_number(const struct tensor_reference *reference, int64_t *out);
// Lets an expression read `node:0`, or `node:0[2]` for its third execution. Without a number that is the first, or
// while the run is paused the latest.
struct expr_scope lookup_scope(struct debugger *debugger);

// The error for a tensor, called `name`, whose node the run leaves out.
MUST_USE gdbg_status *not_fetched(const struct debugger *debugger, const char *name, const struct node *node);
