// How values pass into and out of the functions that a node calls.
#pragma once

#include "runtime/graph/model.h"
#include "runtime/graph/node_traits.h"
#include "runtime/graph/pipeline.h"

bool node_calls(const struct node *node, const struct graph *function);
// The input of a call that becomes the callee's first argument.
int call_first_argument(const struct node *node);
// The place of an argument among its function's.
size_t argument_index(const struct node *node);
// The input that an output of a node without callees is a mere copy of, or -1.
int copied_input(const struct node *node, int slot);
// The body of a While; NULL for any other node.
const struct graph *loop_body(const struct node *node);
