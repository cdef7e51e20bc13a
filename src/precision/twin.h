// A debugger's model with some of its nodes in another float type, and a session that does the debugger's job on it.
#pragma once

#include "runtime/rewrite/retype.h"
#include "src/debugger/debugger.h"

struct twin {
    struct model *model;
    struct node **nodes; // by the id of the debugger's node
    int *origins;        // by id: that of the debugger's node, or -1 for one that has been added
    struct job *job;
    struct session *session; // once it has been started
    const struct debugger *debugger;
};

// The debugger must stand before its first run. The model's outputs and the job's fetches keep their types, unless the
// twin `shows_all_digits`. `retyping` is NULL for the model as it is.
MUST_USE gdbg_status *twin_new(const struct debugger *debugger, const struct retyping *retyping, bool shows_all_digits,
                               struct twin **out);
void twin_free(struct twin *twin);
DEFINE_AUTO(twin, twin_free)

// Gives it a session in the state that the debugger's is in. It prints nothing and writes no files.
MUST_USE gdbg_status *twin_start(struct twin *twin);

// Does the run numbered `run`, and appends what it fetches to `fetched`, under the names that the debugger's model has.
// If a node fails, `*failed_at` is that node's origin, or -1.
MUST_USE gdbg_status *twin_run(struct twin *twin, uint64_t run, const struct observer *observer,
                               struct named_tensors *fetched, int *failed_at);
