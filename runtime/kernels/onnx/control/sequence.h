// ONNX's sequences: tensors of one dtype and any shapes.
#pragma once

#include "runtime/kernels/containers/variant.h"

extern const struct object_type sequence_type; // of a `struct variant`

// A scalar that holds a sequence of references to `items`.
MUST_USE gdbg_status *sequence_new(enum dtype dtype, gdbg_tensor *const *items, size_t count, gdbg_tensor **out);
// The items of such a scalar, borrowed; NULL for any other tensor.
const struct tensor_vector *sequence_items(const gdbg_tensor *value);
