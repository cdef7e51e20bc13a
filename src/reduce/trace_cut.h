// Cuts along what a run did. Each execution becomes a node of its own, so calls, loops and branches are gone.
#pragma once

#include "runtime/rewrite/excerpt.h"
#include "src/debugger/debugger.h"
#include "src/diagnosis/trace/trace.h"

// Set the first two fields, and zero the rest. The trace must be of a replay.
struct trace_cut {
    struct debugger *debugger;
    const struct trace *trace;

    bool *chosen;              // by the order of the trace's steps, and then for the one at which it failed
    struct trace_value *given; // a value that is fetched though no chosen step makes it, or NULL
    uint64_t run;
};
void trace_cut_free(struct trace_cut *cut);

// Chooses what makes `value`. One that no node can compute again is fed, or is read from its variable.
MUST_USE gdbg_status *trace_cut_choose_maker(struct trace_cut *cut, struct trace_value *value);
// Chooses `last`, and the steps through which it depends on `first`, which may be NULL.
MUST_USE gdbg_status *trace_cut_choose_between(struct trace_cut *cut, struct trace_value *first,
                                               const struct trace_step *last);
// Chooses all that computes with tensors.
MUST_USE gdbg_status *trace_cut_choose_all(struct trace_cut *cut);

// The latest value that a node of that name made and `last` depends on, or NULL.
MUST_USE gdbg_status *find_ancestor(const struct trace *trace, const struct trace_step *last, const char *name,
                                    struct trace_value **out);

// Fails with InvalidArgument if the trace has not kept a value that it needs. It may move the driver.
MUST_USE gdbg_status *cut_trace(struct trace_cut *cut, struct excerpt *out);
