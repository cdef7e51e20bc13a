// Edges from both ends. Nodes know only their inputs, so their consumers are indexed when someone needs them.
#pragma once

#include "runtime/graph/model.h"

// The node at an edge's other end.
struct neighbour {
    const struct node *node;
    int slot; // the output that the edge carries, at whichever end that is
    bool is_control;
};
typedef VEC(struct neighbour) neighbour_list;

// Appends the data inputs, then the control inputs.
MUST_USE gdbg_status *node_list_inputs(const struct node *node, neighbour_list *out);

// A zeroed one is empty.
struct consumers {
    size_t *ends; // by node id: where its stretch of `all` ends
    struct neighbour *all;
};

MUST_USE gdbg_status *consumers_init(struct consumers *consumers, const struct model *model);
// In the file's order, with one for each edge.
const struct neighbour *consumers_of(const struct consumers *consumers, const struct node *node, size_t *count);
void consumers_free(struct consumers *consumers);
