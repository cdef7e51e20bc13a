// What tensors are called, and the names that people type, turned into nodes and tensors of the main graph. A name that
// is not there gives an error with the nearest ones.
#pragma once

#include "base/suggest.h"
#include "base/text.h"
#include "runtime/graph/model.h"

// A tensor's name, in two parts: its own name and "" if it has one, and otherwise its node's name and ":slot". With a
// negative slot it is the node's name alone.
struct edge_name {
    const char *stem;
    char suffix[12];
};
struct edge_name edge_name(struct edge edge);
// For "%s%s" in a format.
#define EDGE_ARGS(edge) edge_name(edge).stem, edge_name(edge).suffix
void text_add_edge_name(struct text *text, struct edge edge);

// "node:slot", "node" for slot 0, or a key of the signature in use.
MUST_USE gdbg_status *model_find_tensor(const struct model *model, const char *name, struct edge *out);

// A node's name, with or without a slot, or a key of the signature in use.
MUST_USE gdbg_status *model_find_node(const struct model *model, const char *name, const struct node **out);

// An input or else an output of the signature in use, or NULL.
const struct binding *model_find_binding(const struct model *model, const char *key);

// The error for the name that `near` wanted.
MUST_USE gdbg_status *unknown_node(const struct suggestions *near);
