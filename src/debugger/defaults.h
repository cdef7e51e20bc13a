// What gdbg reads from a graph when the user does not say: its outputs, the shapes of its inputs, its initialisers.
#pragma once

#include "runtime/exec/session.h"

struct natural_outputs {
    edge_list tensors;           // the signature's outputs, else what the graph computes and nothing else consumes
    const struct node *training; // a node that updates variables from gradients, or NULL
};
MUST_USE gdbg_status *find_natural_outputs(struct session *session, struct natural_outputs *out);
void natural_outputs_free(struct natural_outputs *outputs);

// The nodes of the main graph that a request would run, in the file's order.
MUST_USE gdbg_status *find_needed_nodes(const struct model *model, const struct run_request *request, node_list *out);

// What the file says of a tensor's shape, which may be nothing.
struct shape declared_shape(struct edge tensor);
// A known shape that the graph is likely to accept there.
struct shape plausible_shape(struct edge tensor);

// Fills `by_variable`, which has an entry for each node id, with the assignment that gives each variable its first
// value.
void find_initialisers(const struct model *model, const struct node **by_variable);
