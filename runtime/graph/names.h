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
size_t edge_name_size(struct edge edge);
// Orders tensors by their stems, with `compare`, and then by their slots.
int edge_name_compare(struct edge a, struct edge b, int (*compare)(const char *, const char *));

// A tensor's own name, "node:slot" if it has none, "node" for slot 0, or a key of the signature in use.
MUST_USE gdbg_status *model_find_tensor(const struct model *model, const char *name, struct edge *out);

// A node's name, that of one of its outputs, or a key of the signature in use.
MUST_USE gdbg_status *model_find_node(const struct model *model, const char *name, const struct node **out);

// An input or else an output of the signature in use, or NULL.
const struct binding *model_find_binding(const struct model *model, const char *key);

// The error for the name that `near` wanted.
MUST_USE gdbg_status *unknown_node(const struct suggestions *near);
MUST_USE gdbg_status *unknown_name(const struct model *model, const struct suggestions *near);
// Offers the node's name, and those that its outputs have of their own.
void node_offer_names(const struct node *node, struct suggestions *near);

// A name without its slot, in a model whose tensors are named by slots.
struct bytes model_name_stem(const struct model *model, const char *name);

// Whether any node knows the module that made it.
bool model_has_modules(const struct model *model);
// Of the first part of a module's path. A number belongs to the part before it: "layers.0.mlp" starts with "layers.0".
size_t module_part_length(const char *path);
