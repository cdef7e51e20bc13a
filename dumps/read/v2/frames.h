// Works out which call each trace of a Debugger V2 dump belongs to, which the dump does not record.
#pragma once

#include "dumps/read/v2/graphs.h"

// An op that Python ran, or a function that it called. It is stamped when it ends.
struct eager_execution {
    const struct recorded_op *op;
    uint64_t time;
};

// One process's traces: a stretch of the dump's entries, in the order of their times, with the op of each.
struct trace_series {
    struct dump_entry *entries;
    struct recorded_op *const *ops;
    size_t count;
    const struct eager_execution *executions;
    size_t execution_count;
};

// Gives the traces their frames, once the model is built.
MUST_USE gdbg_status *traces_give_frames(const struct graphs *graphs, const struct trace_series *series);
