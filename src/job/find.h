// Finds nodes by the names that people type, in the main graph and in functions.
#pragma once

#include "runtime/exec/session.h"

// Whether `name` is the node's own name or, in a function, "function/name".
bool node_answers_to(const struct node *node, struct bytes name);

// The nodes that `name` means, a slot after it aside: the main graph's node or signature key if there is one, and else
// every such node in a function. `*slot` is -1 if the name gives none. Fails with near names if there is none.
MUST_USE gdbg_status *find_nodes(const struct model *model, const char *name, node_list *out, int *slot);

// The variable of that name in the main graph, or NULL.
const struct node *find_variable(const struct model *model, const char *name);

// A variable's present value, borrowed; NULL if it has none.
MUST_USE gdbg_status *variable_value(struct session *session, const struct node *variable, gdbg_tensor **out);

// These write a name that finds this very tensor or node.
void tensor_write_name(struct edge tensor, struct text *out);
void node_write_name(const struct node *node, struct text *out);
