// Variables in the store. Reference and resource variables are the same thing behind different handles.
#pragma once

#include "runtime/graph/graph.h"
#include "runtime/state/store.h"

struct variable {
    struct object object;
    gdbg_tensor *value; // NULL until it is initialised
};
extern const struct object_type variable_type;

// Whether the node is a Variable, VariableV2 or VarHandleOp.
bool node_is_variable(const struct node *node);
// One that gives a handle, where the older kind gives a reference.
bool node_is_resource_variable(const struct node *node);

// The slot of such a node, by TensorFlow's rules for `container` and `shared_name`.
MUST_USE gdbg_status *variable_slot(struct store *store, const struct node *node, resource_id *out);

// The value, borrowed until the variable next changes, or NULL.
gdbg_tensor *variable_peek(const struct store *store, resource_id id);
// The same, but it stays on its device if it is there.
gdbg_tensor *variable_peek_in_place(const struct store *store, resource_id id);
// As that, but FailedPrecondition if it is not initialised.
MUST_USE gdbg_status *variable_read(const struct store *store, resource_id id, gdbg_tensor **out);

// Fails if the variable holds a value of another dtype.
MUST_USE gdbg_status *variable_expect_dtype(const struct store *store, resource_id id, enum dtype dtype);

// Makes the variable share `value`, which must be sealed.
MUST_USE gdbg_status *variable_assign(struct store *store, resource_id id, gdbg_tensor *value);
