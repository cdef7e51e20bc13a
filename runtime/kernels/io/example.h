// Parses Examples into tensors, which come in this order: sparse indices, sparse values, sparse shapes, dense values,
// ragged values, ragged row splits.
#pragma once

#include "runtime/kernels/containers/elements.h"

struct example_params {
    int sparse, dense, ragged; // how many features of each kind, numbered in that order
    const struct shape *dense_shapes;
    const struct bytes *keys; // if they are attributes
};

static inline int example_values_slot(const struct example_params *params, int key) {
    return key < params->sparse ? params->sparse + key : 2 * params->sparse + key;
}

// Parses all the strings as one batch, for a node that has its keys and types as attributes, and a default for each
// dense feature. Fills the empty `outputs` with sealed tensors. `params` lasts as long as the call's scratch space.
MUST_USE gdbg_status *examples_parse(const struct kernel_call *call, const struct node *node, gdbg_tensor *examples,
                                     gdbg_tensor *const *defaults, struct example_params *params,
                                     struct tensor_vector *outputs);
