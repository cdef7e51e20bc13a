// The margins that padding adds to an axis, or cropping takes from it.
#pragma once

#include "runtime/kernels/kernel.h"

struct margin {
    int64_t before, after;
};

// Reads a matrix with a row for each of `count` axes. No margin is negative, or so large that adding both to a
// dimension could overflow.
MUST_USE gdbg_status *margins_read(struct kernel_call *call, int input, int count, struct margin margins[MAX_RANK]);
