// The margins that padding adds to an axis, or cropping takes from it.
#pragma once

#include "runtime/kernels/kernel.h"

struct margin {
    int64_t before, after;
};

// Reads a matrix with a row for each of `count` axes. No margin is negative, or so large that adding both to a
// dimension could overflow.
MUST_USE gdbg_status *margins_read(struct kernel_call *call, int input, int count, struct margin margins[MAX_RANK]);

struct padding {
    struct shape inner, outer;
    struct margin margins[MAX_RANK]; // none is negative
};

// What goes in the margins: `constant`, or if that is NULL the tensor's own elements.
struct pad_filler {
    const gdbg_tensor *constant;
    enum { PAD_MIRROR, PAD_EDGE, PAD_WRAP } pattern;
    int64_t skipped; // the elements at the edge that a mirror leaves out: 0 or 1
};

// Output 0 is `in`, which has the inner shape, with its margins. Without a constant, `in` may be empty only if the
// result is.
MUST_USE gdbg_status *pad_output(struct kernel_call *call, gdbg_tensor *in, const struct padding *padding,
                                 struct pad_filler filler);
