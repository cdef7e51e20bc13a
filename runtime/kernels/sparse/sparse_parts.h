// Many sparse tensors as a list of their parts, three for each, which is how they are packed and batched.
#pragma once

#include "runtime/kernels/containers/elements.h"

enum { INDICES, VALUES, DENSE_SHAPE, PARTS };

// Fills an empty list with the rows of the sparse tensor in the inputs, which lack its first axis. They are sealed.
MUST_USE gdbg_status *sparse_parts_of_rows(struct kernel_call *call, struct tensor_vector *parts);

// Checks one or more sparse tensors, and outputs them side by side along the axes of `outer`.
MUST_USE gdbg_status *sparse_output_joined(struct kernel_call *call, const struct shape *outer,
                                           const struct tensor_vector *all);
