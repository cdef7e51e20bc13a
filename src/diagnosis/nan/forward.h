// Finds the op of the forward pass that a step is part of the gradient of.
#pragma once

#include "src/diagnosis/trace/trace.h"

// NULL if the step is no gradient's, or there is no telling.
const struct node *forward_op_of(const struct trace *trace, const struct trace_step *step);
