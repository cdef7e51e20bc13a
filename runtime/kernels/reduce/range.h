// Evenly spaced numbers.
#pragma once

#include "runtime/kernels/kernel.h"

// Output 0, of a float dtype, is the vector of start + i * step, rounded as arithmetic in that dtype would be.
MUST_USE gdbg_status *range_output_floats(struct kernel_call *call, int64_t count, double start, double step);

// Output 0, of an integer dtype, goes from `start` to before `limit`, towards which `delta` must lead.
MUST_USE gdbg_status *range_output_integers(struct kernel_call *call, int64_t start, int64_t limit, int64_t delta);
