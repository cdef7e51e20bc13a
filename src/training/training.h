// What a graph trains: its weights, each with its gradient, its updates and its optimizer's slots. They are found by
// how values flow, so any optimizer will do, and so will an update written by hand.
#pragma once

#include "src/training/flow.h"

struct trained_variable {
    const char *name;
    struct edge value;    // the variable's node, or the input that a weight is where the optimizer is outside the graph
    struct edge gradient; // after loss scaling is undone and before clipping; its node is NULL if none was found
    node_list updates;    // the nodes that write it
    node_list slots;      // the optimizer's own variables for it: momentum, Adam's two moments
};

// In `marks`.
enum {
    MARK_BACKWARD = 1 << 0, // a gradient, or computed from one
    MARK_IN_MODEL = 1 << 1, // the forward pass computes or uses it
};

// A zeroed one is empty.
struct training {
    struct flow flow;
    uint32_t *marks;                        // by tensor id; the bits from 1 << 8 up are the caller's
    const struct node **variable_of;        // by tensor id: the variable that it is the handle or the value of, or NULL
    VEC(struct trained_variable) variables; // in the order of the file, or of the capture
    struct edge loss;                       // if a capture names it; else its node is NULL
};

// `included` says by node id what the runs may execute (plan_includes), or is NULL for the whole model.
MUST_USE gdbg_status *training_find(const struct model *model, const bool *included, struct training *out);
void training_free(struct training *training);

// NULL if that variable or input is not trained.
const struct trained_variable *training_variable(const struct training *training, const struct node *node);
