// Finds nodes by the names that people type, in the main graph and in functions.
#pragma once

#include "base/regex.h"
#include "runtime/exec/session.h"

// What `name` or, in a function, "function/name" means in one graph; the node is NULL if nothing. A value and another's
// node may share a name, and then `wants_node` decides. The slot is -1 if the name gives none.
struct edge find_in_graph(const struct graph *graph, const char *name, bool wants_node);
bool tensor_answers_to(struct edge tensor, const char *name);
// Whether it means anything in any graph.
bool model_has_name(const struct model *model, const char *name);

// The nodes that `name` means or whose output it means: the main graph's node or signature key if there is one, and
// else every such node in a function. `*slot` is that of the first, or -1 if the name gives none; pass NULL for it
// where a node is wanted and no tensor. Fails with near names if there is none.
MUST_USE gdbg_status *find_nodes(const struct model *model, const char *name, node_list *out, int *slot);

// The node's name if that matches, else the first that matches of those that its outputs have of their own, else NULL.
MUST_USE gdbg_status *node_find_matching_name(const struct node *node, const struct regex *regex, const char **out);

// The variable of that name in the main graph, or NULL.
const struct node *find_variable(const struct model *model, const char *name);
// Likewise a constant, such as an ONNX model's initializer.
const struct node *find_constant(const struct model *model, const char *name);

// A variable's present value, borrowed; NULL if it has none.
MUST_USE gdbg_status *variable_value(struct session *session, const struct node *variable, gdbg_tensor **out);

// These write a name that finds this very tensor or node.
void tensor_write_name(struct edge tensor, struct text *out);
void node_write_name(const struct node *node, struct text *out);
