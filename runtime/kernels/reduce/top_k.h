// Ranking elements. Both zeros are equal, and NaN is the greatest of all, which keeps it in sight.
#pragma once

#include "runtime/kernels/kernel.h"

// Unsigned integers in the order of some real numbers, so that one comparison serves every dtype.
void order_keys(uint64_t *keys, const void *elements, enum dtype dtype, size_t count);

// Outputs 0 and 1 are the `k` greatest (or least) of each row along the last axis of `in`, and their positions. The
// best come first, with ties in the order of their positions. The rows must be at least that long.
MUST_USE gdbg_status *top_k_output(struct kernel_call *call, const gdbg_tensor *in, int64_t k, bool least);
