// Two of TensorFlow's ops stand for functions that it writes when the graph runs: SymbolicGradient for the gradient of
// a function, and For for a counting loop. Here those functions are written into the model, and the nodes call them.
#pragma once

#include "runtime/graph/model.h"

// An attribute of the op that a SymbolicGradient names is among the node's own, under this prefix.
#define DIFFERENTIATED_ATTR "_f_"

bool op_is_derived(const char *op);

// For the nodes from id `first` on, which must be linked. One that cannot be given its function gets a defect.
// `gradients` maps the names of functions to those of their gradients, where the library gives them.
MUST_USE gdbg_status *model_derive_functions(struct model *model, size_t first, const struct strmap *gradients);
