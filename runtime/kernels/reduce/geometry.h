// Reads the axes and sizes that TensorFlow's reductions and scans take as inputs.
#pragma once

#include "runtime/kernels/cores/reduction.h"
#include "runtime/kernels/kernel.h"

// The axes of input 0 that input 1 lists.
MUST_USE gdbg_status *read_axes(const struct kernel_call *call, axis_set *out);
// The axis of input 0 that input 1, a scalar, names.
MUST_USE gdbg_status *read_axis(const struct kernel_call *call, int *out);
// A scalar input that must not be negative.
MUST_USE gdbg_status *read_size(const struct kernel_call *call, int input, int64_t *out);

// Fails unless the node declares an integer dtype for an output that holds positions.
MUST_USE gdbg_status *expect_index_output(const struct kernel_call *call, int slot);
