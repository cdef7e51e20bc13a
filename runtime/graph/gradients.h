// What names tell of the nodes of a backward pass. tf.gradients calls them "gradients/FORWARD_grad/OP", and a
// GradientTape "gradient_tape/SCOPE/OP". In an ONNX graph of PyTorch's training they are "/gradients/FORWARD_grad/OP",
// or "/gradients/OP" where the user wrote the backward pass.
#pragma once

#include "runtime/graph/model.h"

bool node_is_gradient(const struct node *node);
// What follows the scope of the gradients in a name, or all of it if it has no such scope.
const char *gradient_inner_name(const char *name);

// The forward op that a gradient's name gives, or NULL.
const struct node *gradient_named_forward(const struct node *node);

// The scope that a tape's gradient shares with its forward op, with no slash at the end. It may be empty.
struct bytes gradient_scope(const struct node *node);
