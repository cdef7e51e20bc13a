// Breakpoints, which stop a run before a node, and watchpoints, which stop it after a variable has changed.
#pragma once

#include "src/expr/expr.h"
#include "src/replay/driver.h"

struct breakpoint {
    int number;
    const char *place; // as the user wrote it
    node_list nodes;
    const struct node *variable; // of a watchpoint
    bool enabled, temporary, native;
    int64_t hits, ignores; // `ignores` more hits will not stop
    const char *condition; // may be NULL
    struct expr *test;
    resource_id slot;  // of the variable
    gdbg_tensor *seen; // the variable's value when last looked at, held so that a write must replace it
};

// Why a run stopped.
struct hit {
    int number; // 0 if none did
    bool watchpoint, native;
    struct mark mark; // of the node that is next, or that wrote
    int64_t iteration;
    const struct node *variable;
    gdbg_tensor *old_value, *new_value; // may be NULL
};

// A zeroed set is empty.
struct breakpoints {
    VEC(struct breakpoint) items;
    int made;
    struct hit hit;
    bool suspended;
    bool scanning; // hits are noted in `hit`, the last winning, but stop nothing and are not counted

    // Private.
    struct arena strings;
    uint8_t *watches;
    bool stale; // `watches` does not match `items`
    VEC(struct condition_input {
        const struct node *node;
        int slot;
        gdbg_tensor *value;
    }) captures;   // the latest values of the tensors that conditions name
    bool captured; // those are up to date with the current run
};

// `breakpoint` gives the place, the nodes (which are taken over) or the variable, the condition and the flags.
MUST_USE gdbg_status *breakpoints_add(struct breakpoints *breakpoints, const struct model *model,
                                      struct breakpoint *breakpoint);
// NULL for no condition.
MUST_USE gdbg_status *breakpoints_set_condition(struct breakpoints *breakpoints, const struct model *model,
                                                struct breakpoint *breakpoint, const char *condition);
void breakpoints_enable(struct breakpoints *breakpoints, struct breakpoint *breakpoint, bool enabled);
void breakpoints_remove(struct breakpoints *breakpoints, struct breakpoint *breakpoint);
struct breakpoint *breakpoints_find(const struct breakpoints *breakpoints, int64_t number);
// The first enabled one that stops at `node`, or NULL.
const struct breakpoint *breakpoints_at(const struct breakpoints *breakpoints, const struct node *node);
void breakpoints_free(struct breakpoints *breakpoints);

// Forgets the last hit, takes the variables as they are now, and adds the listener.
MUST_USE gdbg_status *breakpoints_listen(struct breakpoints *breakpoints, struct session *session,
                                         struct listeners *listeners);
// For when the run that captured values came from has been left.
void breakpoints_forget_values(struct breakpoints *breakpoints);
// Whether conditions lack values that the current run may have computed. If so, adds a listener that gathers them in a
// replay.
bool breakpoints_catch_up(struct breakpoints *breakpoints, struct listeners *listeners);
