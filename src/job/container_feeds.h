// Feeds for ONNX's sequences and optionals, which the user gives as plain tensors.
#pragma once

#include "runtime/graph/graph.h"

// What a value for the tensor is cast to. DT_INVALID if that is not known.
static inline enum dtype feed_dtype(struct edge tensor) { return port_element(tensor.node->outputs[tensor.slot]); }

// Puts the value into what the tensor holds its own in, if anything. A sequence gets each row as an item.
MUST_USE gdbg_status *feed_wrap(struct edge tensor, gdbg_tensor *value, gdbg_tensor **out);
