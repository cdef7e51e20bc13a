// The runs of `gdbg precision`: the reference, and the mixed models that are set against it.
#pragma once

#include "src/precision/precision.h"
#include "src/precision/stakes.h"
#include "src/precision/twin.h"

enum { SKETCH_SIZE = 64 };

// Enough of a node's first output in the reference to tell roughly where a trial leaves that.
struct node_sketch {
    double samples[SKETCH_SIZE]; // of its last execution
    bool was_finite;             // in all
};

struct trials {
    struct precision *precision;
    struct training training;
    struct stakes stakes;
    uint8_t *roles;                   // enum float_role, by node id
    int *places;                      // by node id: in precision->nodes, or -1
    VEC(struct node_sketch) sketches; // likewise ordered
    uint64_t executions;              // of those nodes, in the reference
    double work;                      // of one trial, roughly, in operations on elements
    double progress_due;
    bool shows_progress;
};
void trials_free(struct trials *trials);

// Fills in the precision's reference and its nodes. `eligible` says by node id whose type can be chosen.
MUST_USE gdbg_status *trials_run_reference(struct trials *trials, const bool *eligible);

struct mixed_trial {
    struct judgement judgement;
    int departure; // the place of the node at which a trial that fails first leaves the reference, or -1
    bool breaks;   // there, with a NaN or an infinity
};

// Runs the mixed model that the precision now describes. A node that is `known`, by place, is not a departure.
MUST_USE gdbg_status *trials_run_mixed(struct trials *trials, const bool *known, struct mixed_trial *out);
