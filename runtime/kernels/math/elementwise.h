// Shapes, allocation and threads for ops that make each element of their one output from the matching elements of up
// to MOST_OPERANDS inputs. The output takes over an expiring input where it can.
#pragma once

#include "runtime/kernels/broadcast.h"

// All that an inner loop sees: dense arrays of equal length. An operand that is broadcast arrives already repeated, a
// cache-sized block at a time. `out` may be one of `in`, but overlaps them in no other way.
struct element_row {
    void *out;
    const void *in[MOST_OPERANDS];
    size_t count;
    double parameter, second_parameter;
};

typedef void row_loop(const struct element_row *row);

// In a kernel_def for the functions below, `loop` is the row_loop and `variant` is one of these.
enum elementwise_cost { COST_CHEAP = 0, COST_VECTOR_MATH = 8, COST_SCALAR_MATH = 32 };
#define ROW(name) .loop = (void (*)(void))name##_row

// What a `prepare` may leave for them.
struct elementwise_params {
    double parameter, second_parameter;
};
// Takes the parameter from the float attribute that the row's `data` names.
MUST_USE gdbg_status *elementwise_prepare(struct kernel_setup *setup);

// The inputs broadcast by NumPy's rule.
MUST_USE gdbg_status *elementwise_compute(struct kernel_call *call);
// Two inputs of one shape.
MUST_USE gdbg_status *same_shape_compute(struct kernel_call *call);
// Two inputs of one size; the output has the shape of the first.
MUST_USE gdbg_status *same_size_compute(struct kernel_call *call);
// A tensor and two bounds, each a scalar or of its shape.
MUST_USE gdbg_status *clip_compute(struct kernel_call *call);

// For Equal and NotEqual, which may answer inputs that do not broadcast with a scalar.
MUST_USE gdbg_status *equality_prepare(struct kernel_setup *setup);
MUST_USE gdbg_status *equality_compute(struct kernel_call *call);

// For kernels with shape rules of their own. Each input has as many elements as `shape`, or one.
MUST_USE gdbg_status *elementwise_flat(struct kernel_call *call, row_loop *loop, const struct shape *shape);
// The inputs broadcast as if they had `shapes`.
MUST_USE gdbg_status *elementwise_reshaped(struct kernel_call *call, row_loop *loop, const struct shape *const *shapes);
