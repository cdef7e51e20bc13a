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
// That, and what follows from the node that makes it and those that take it.
struct shape implied_shape(struct edge tensor);
// A known shape that the graph is likely to accept there.
struct shape plausible_shape(struct edge tensor);
// For a dimension that is not known and is not the batch: large enough for a stack of unpadded convolutions.
enum { PLAUSIBLE_SIZE = 32 };

// If the node decodes a placeholder's bytes into dense tensors, that placeholder; otherwise no node.
struct edge encoded_input(const struct node *node);

bool model_parses_examples(const struct model *model);
// Whether it takes the next element of a tf.data pipeline, and its outputs could be fed in its place.
bool node_is_iterator_read(const struct node *node);

// Fills `by_variable`, which has an entry for each node id, with the assignment that gives each variable its first
// value.
void find_initialisers(const struct model *model, const struct node **by_variable);
