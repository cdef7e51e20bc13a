// What becomes of each node when a model is to compute in another float type.
#pragma once

#include "runtime/graph/model.h"
#include "runtime/kernels/registry.h"

enum float_role {
    // It has no other floats, or its types are not the model's to choose: an input, a pipeline, a queue, a list, a
    // random op.
    FLOAT_FIXED,
    FLOAT_FOLLOWS,  // a constant, which takes the type that all its readers want, or an Identity
    FLOAT_CARRIES,  // it hands values on: a call, a loop, a branch, an argument
    FLOAT_VARIABLE, // it is, reads or changes one
    FLOAT_COMPUTES, // in the new type
    FLOAT_ROUNDS,   // its op lacks the new type, which is narrower: what goes in and comes out is rounded to that
    FLOAT_LACKS,    // its op lacks the new type, which is wider
};

struct float_target {
    enum dtype dtype; // float16, bfloat16, float32 or float64
    // Whether an ONNX op may have only the types that its opset allows. Otherwise it has those of gdbg's kernels.
    bool is_standard;
    const struct kernel_registry *registry;
};

bool dtype_can_be_retyped(enum dtype dtype);
// Fails unless the name is of such a type.
MUST_USE gdbg_status *float_type_parse(const char *name, enum dtype *out);

// Sets an `enum float_role` for each node id.
MUST_USE gdbg_status *float_roles_find(const struct model *model, const struct float_target *target, uint8_t *roles);

// Of a node that computes: whether the ports of an argument of its op take the new type.
bool float_arg_changes(const struct node *node, const struct op_arg *arg, const struct float_target *target);
// Of a node that rounds: whether they are rounded.
bool float_arg_is_open(const struct op_arg *arg);

// Gives a node that computes the new type, in its ports and attributes. What is new goes into the model's arena.
MUST_USE gdbg_status *float_node_convert(struct model *model, struct node *node, const struct float_target *target);
