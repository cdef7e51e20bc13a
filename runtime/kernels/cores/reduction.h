// Reduces a tensor over any of its axes. Sums are blocked, so their error grows with the logarithm of the length. A
// maximum or a minimum passes a NaN on.
//
//   reduced_shape(&x->shape, AXIS(2) | AXIS(3), true, &shape);
//   TRY(kernel_output(call, 0, &shape));
//   return reduction_run(CORE_ENV(call), &(struct reduction){&TYPED(reducers).mean, x, AXIS(2) | AXIS(3),
//   call->out[0]});
#pragma once

#include "runtime/kernels/cores/core.h"
#include "runtime/kernels/cores/folds.h"

// What is left of `shape`; with `keep_dims`, the reduced axes stay with size 1.
void reduced_shape(const struct shape *shape, axis_set axes, bool keep_dims, struct shape *out);

struct reduction {
    // One of `struct reducers` (folds.h). On the CPU its dtype may be wider than the tensors', which keeps the sum in
    // an integer mean from wrapping.
    const struct reducer *reducer;
    gdbg_tensor *in;
    axis_set axes; // with none, each element is reduced by itself; bits past the rank do not count
    gdbg_tensor *out;
    // For tensors that were widened from a narrower dtype, that one. The maximum of no integers is its lowest value.
    enum dtype narrow;
};

MUST_USE gdbg_status *reduction_run(const struct core_env *env, const struct reduction *reduction);

// Fills `out`, on the CPU, with what a reduction starts from. For a maximum or a minimum that is the far end of the
// range of the `declared` dtype, which may be narrower than the reducer's; `finite` stops it short of an infinity.
void reduction_fill_identity(struct thread_pool *pool, const struct reducer *reducer, enum dtype declared, bool finite,
                             gdbg_tensor *out);
