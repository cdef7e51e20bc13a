// What the graph says of the tf.data pipeline behind a node that reads an iterator or a dataset.
#pragma once

#include "runtime/graph/model.h"

struct pipeline {
    VEC(const struct graph *) functions; // all that the node may ask to have called
    node_list initialisers;              // the nodes of its own graph that start its iterators, in the file's order
    bool guessed; // a handle or a dataset could not be traced, so these are those of every pipeline of the model
};
void pipeline_free(struct pipeline *pipeline);

MUST_USE gdbg_status *pipeline_find(const struct node *reader, struct pipeline *out);

// The functions that a node names or is a call of: a While's condition and body, a map's function. NULL past the last.
const struct graph *node_callee(const struct node *node, int index);
