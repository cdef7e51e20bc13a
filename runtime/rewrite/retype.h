// Makes a model, or some of its nodes, compute in another float type.
//
// Nodes keep their names, and a Cast goes wherever a tensor meets a reader that wants another type. What only holds or
// hands on values (variables, calls, loops, branches) has the wider of its own type and the new one, so it never loses
// anything. Inputs keep their types. float_roles.h has the rest.
#pragma once

#include "runtime/rewrite/float_roles.h"

struct retyping {
    struct float_target target;
    const bool *chosen; // by node id: which of those that compute or round are to change; NULL for all
    bool spares_variables;
    // Tensors of the main graph that keep their types and names. The entries are replaced with the tensors that have
    // those afterwards. May be NULL.
    edge_list *interface;
    // By node id, the caller's: the values of constants in the new type, filled in as they are needed. For converting
    // many copies of one model; may be NULL.
    gdbg_tensor **constants;
};

// Node ids change. After a failure the model can only be freed.
MUST_USE gdbg_status *model_retype(struct model *model, const struct retyping *retyping);
