// The rule for a dimension of -1, which dense and sparse tensors share.
#pragma once

#include "runtime/tensor/shape.h"

// Replaces a -1 in `shape` with the size that gives it as many elements as `from`, which shape_count must accept. If
// another dimension is 0 any size would do, and it is found with the zeros of both shapes ignored.
MUST_USE gdbg_status *reshape_infer(const struct shape *from, struct shape *shape);
