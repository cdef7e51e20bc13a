// The geometry of elementwise ops, which reads only shapes.
#pragma once

#include "runtime/kernels/kernel.h"

enum { MOST_OPERANDS = 3 };

// How operands line up with a result. Neighbouring axes along which the same operands repeat are merged, so that rows
// are as long as they can be, and there are always at least two. Axis 0 is the innermost.
struct broadcast {
    struct shape result;
    int rank;
    size_t sizes[MAX_RANK];
    size_t steps[MOST_OPERANDS][MAX_RANK]; // in elements; 0 where the operand repeats
};

// NumPy's rule, for 1 to MOST_OPERANDS shapes.
MUST_USE gdbg_status *broadcast_plan(const struct shape *const *shapes, int count, struct broadcast *out);

// The result's shape if each input either has it or is a single element, so that no plan is needed; otherwise NULL.
static inline const struct shape *broadcast_plain_shape(const struct kernel_call *call) {
    const gdbg_tensor *widest = call->in[0];
    for (int i = 1; i < call->in_count; i++) {
        const gdbg_tensor *input = call->in[i];
        if (input->count == 1 && input->shape.rank <= widest->shape.rank) continue;
        if (widest->count == 1 && widest->shape.rank <= input->shape.rank)
            widest = input;
        else if (!shape_equal(&input->shape, &widest->shape))
            return NULL;
    }
    return &widest->shape;
}

// The shape of `input`, a vector that lies along `axis` of input `target`, with ones after it so that it broadcasts.
MUST_USE gdbg_status *broadcast_along(const struct kernel_call *call, int input, int target, int axis,
                                      struct shape *out);
