// The gradients of single ops, for real numbers: those that TensorFlow can take inside a function.
#pragma once

#include "base/text.h"
#include "runtime/graph/graph.h"

// Appends the formula (writer.h) for the gradient of one input, or nothing if that has none. In it,
// x0, x1 and so on are the inputs, `y` is output 0, and g0, g1 and so on are the outputs' gradients; `g` is g0.
// False if the op has no rule.
bool gradient_formula(const struct node *node, int input, struct text *out);
