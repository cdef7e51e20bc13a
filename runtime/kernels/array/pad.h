// The margins that padding adds to an axis, or cropping takes from it.
#pragma once

#include "runtime/kernels/kernel.h"

struct margin {
    int64_t before, after;
};

// Reads a matrix with a row for each of `count` axes. No margin is negative, or so large that adding both to a
// dimension could overflow.
MUST_USE gdbg_status *margins_read(struct kernel_call *call, int input, int count, struct margin margins[MAX_RANK]);

// Which of `count` points, `stride` apart from `start` on, lie in an axis of `size` rather than in its margins.
struct overlap {
    int64_t first, count;
};
static inline struct overlap overlap_of(int64_t start, int64_t stride, int64_t count, int64_t size) {
    int64_t first = start < 0 ? CEIL_DIV(-start, stride) : 0, end = start < size ? CEIL_DIV(size - start, stride) : 0;
    return (struct overlap){first, MAX(MIN(end, count) - first, 0)};
}
