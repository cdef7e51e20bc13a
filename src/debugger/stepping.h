// The stepper: the real run, paused. Each of these opens it if it is not open.
#pragma once

#include "src/debugger/running.h"

enum stride {
    STRIDE_NONE,     // only pause
    STRIDE_STEP,     // one node, into calls and loops
    STRIDE_NEXT,     // one node, over them
    STRIDE_FINISH,   // out of the call or loop
    STRIDE_CONTINUE, // to the end of the run, or until one of `until` has run
};

struct walk {
    enum stride stride;
    int64_t times;
    node_list until;

    // The last node that the walk took notice of, and its outputs (NULL where there is none).
    const struct node *executed;
    VEC(gdbg_tensor *) outputs;
    struct run_frame passed_loop; // the last v1 loop that STRIDE_NEXT went over, if it has a node
};
void walk_free(struct walk *walk);

// Begins the next run if the current one is over. A breakpoint or the end of the run stops it early.
MUST_USE gdbg_status *debugger_walk(struct debugger *debugger, struct walk *walk);

// These go into earlier runs if they must.
MUST_USE gdbg_status *debugger_step_back(struct debugger *debugger, int64_t times);
// To the last breakpoint or watchpoint passed; if there is none, to the start of the run.
MUST_USE gdbg_status *debugger_continue_back(struct debugger *debugger);

// Makes the rest of the run see `value` as the tensor or variable `name`. `outcome` says what was done, for the user.
MUST_USE gdbg_status *debugger_inject(struct debugger *debugger, const char *name, gdbg_tensor *value,
                                      struct text *outcome);
// Whether an output of the node has an injected value in the current run.
bool debugger_overrides(const struct debugger *debugger, const struct node *node);

// The nodes whose variables, queues, tables or random streams differ from the start of the run in which it opened.
MUST_USE gdbg_status *debugger_find_changes(struct debugger *debugger, node_list *out);

// Closes the stepper. With `restore` it puts that state back, and lists in `restored` what that came to.
MUST_USE gdbg_status *debugger_close_stepper(struct debugger *debugger, bool restore, node_list *restored);
