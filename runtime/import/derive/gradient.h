// Writes the gradient of a function: a function of its arguments and of its results' gradients, which runs the body
// again and gives the gradients of the arguments.
#pragma once

#include "runtime/import/derive/writer.h"

// The writer's function is empty. `caller` is a SymbolicGradient, which says the dtypes of the results.
MUST_USE gdbg_status *gradient_write(struct function_writer *writer, const struct graph *forward,
                                     const struct node *caller);
