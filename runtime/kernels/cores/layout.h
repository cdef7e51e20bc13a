// Lets a core give its operands to loops that want their axes in another order.
#pragma once

#include "runtime/kernels/cores/core.h"
#include "runtime/tensor/strided.h"

enum { MOST_REORDERED = 4 };

// The copies that stand in for a description's tensors. Declare it SCOPED.
struct reordering {
    const struct core_env *env;
    gdbg_tensor *copies[MOST_REORDERED];
    int count;
    gdbg_tensor *out, *out_copy;
    struct strided_box back; // from `out_copy` to `out`
};
void reordering_free(struct reordering *reordering);

enum reorder {
    REORDER_IMAGES, // [batch, channels, spatial...] to [batch, spatial..., channels]
    REORDER_FILTER, // [out, in, spatial...] to [spatial..., in, out]
};

// Points `*tensor`, unless it is NULL, at a stand-in. That of an output starts undefined.
MUST_USE gdbg_status *reordering_swap(struct reordering *reordering, enum reorder how, bool is_output,
                                      gdbg_tensor **tensor);
// Fills the output from its stand-in, if it has one.
MUST_USE gdbg_status *reordering_finish(const struct reordering *reordering);
