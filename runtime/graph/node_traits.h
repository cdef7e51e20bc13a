// What a node's op means (runtime/ops/traits.h), with what its attributes and inputs add to that.
#pragma once

#include "runtime/graph/graph.h"
#include "runtime/ops/traits.h"

static inline const struct op_traits *node_traits(const struct node *node) { return node->op->traits; }
static inline enum op_flow node_flow(const struct node *node) { return node_traits(node)->flow; }
static inline enum op_family node_family(const struct node *node) { return node_traits(node)->family; }
static inline enum op_math node_math(const struct node *node) { return node_traits(node)->math; }
static inline enum op_purpose node_purpose(const struct node *node) { return node_traits(node)->purpose; }
static inline unsigned node_effects(const struct node *node) { return node_traits(node)->effects; }
// Whether it has any of `flags` (enum op_flag).
static inline bool node_has(const struct node *node, unsigned flags) { return node_traits(node)->flags & flags; }

// `NODE_COMPUTES(node, MATH_SIN, MATH_COS)`: whether its function is any of those.
#define NODE_COMPUTES(node, ...) node_math_is_among(node, (const enum op_math[]){__VA_ARGS__, MATH_NONE})
// MATH_NONE ends the list.
bool node_math_is_among(const struct node *node, const enum op_math *list);

// A placeholder, with or without a default.
bool node_is_model_input(const struct node *node);
// Whether it gives the whole value of the variable in its first input.
bool node_reads_whole_variable(const struct node *node);
// Whether it changes the variable in its first input by the values of its other inputs.
bool node_updates_variable(const struct node *node);

// Axes. Those that come back are never negative.

struct axis_list {
    int count;
    int axes[MAX_RANK]; // in the node's order, each once
};

// The input whose value node_axes needs, or -1.
int node_axes_input(const struct node *node);
// The axes that it reduces, that its rows lie along, or that it permutes, if its first input has that rank. `given` is
// the value of node_axes_input, or NULL. Returns false if they cannot be told.
bool node_axes(const struct node *node, int rank, const gdbg_tensor *given, struct axis_list *out);

// Whether a matrix product swaps the last two axes of input 0 or 1 first.
bool node_transposes(const struct node *node, int input);

// Where the channels are in data of that rank; -1 if the op knows of none.
int node_channel_axis(const struct node *node, int rank);
// Where a convolution's filter of that rank has the channels that go in, or those that come out; -1 if nowhere.
int node_filter_input_axis(const struct node *node, int rank);
int node_filter_output_axis(const struct node *node, int rank);
