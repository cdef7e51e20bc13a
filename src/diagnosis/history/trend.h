// One tensor, or an expression, through time: over runs, or over the passes of a loop.
#pragma once

#include "src/debugger/queries.h"

enum trend_axis { TREND_EITHER, TREND_RUNS, TREND_PASSES };

struct trend_query {
    const char *subject; // a tensor with any slice, or an expression with tensors in backquotes
    int axis;            // either: passes if the current run computes the tensor more than once
    int64_t from, to;    // runs or passes, both included; -1 for no limit
};

struct trend_point {
    int64_t at; // the run, or the execution counting from 0
    struct tensor_stats stats;
    enum dump_detail detail;
    bool is_single; // one element
};

struct trend {
    const char *expression; // borrowed from the query; NULL for a tensor
    struct edge tensor;     // in the debugger's current model
    const char *slice;      // borrowed too; may be NULL
    bool is_variable;
    enum trend_axis axis;
    VEC(struct trend_point) points; // in order, and at least one
};
void trend_free(struct trend *trend);

// Over runs, a variable counts as it is at the end of each, and any other tensor at its last execution. Over
// passes, an expression has a point for each pass that computes all of its tensors that are in the loop.
MUST_USE gdbg_status *debugger_trend(struct debugger *debugger, const struct trend_query *query, struct trend *out);
