// FlexAttention, in the stages between which its subgraphs run.
#pragma once

#include "runtime/kernels/kernel.h"

// What is at hand.
enum flex_stage { FLEX_QUERIES, FLEX_SCORES, FLEX_WEIGHTS, FLEX_OUTPUT };

// The subgraph that changes the scores or the weights, or NULL.
const struct graph *flex_modifier(const struct node *node, enum flex_stage stage);

struct flex_stretch {
    enum flex_stage from, to;
    gdbg_tensor *value;         // what is at hand at first
    gdbg_tensor *keys, *values; // needed only to leave the first stage, and to reach the last
    enum dtype dtype;           // of the result
};

// Goes through stages with no subgraph between them. It checks the shapes, and reads the attributes of call->node.
MUST_USE gdbg_status *flex_advance(const struct kernel_call *call, const struct flex_stretch *stretch,
                                   gdbg_tensor **out);
