// Reducing a dense array over any of its axes. Sums are blocked, so their error grows with the logarithm of the length,
// and the order of the arithmetic depends on the shape alone.
//
//   TRY(reduce_axes(call, &TYPED(reducers).sum, sums, values, SHAPE(batch, channels, pixels), AXIS(0) | AXIS(2)));
#pragma once

#include "runtime/kernels/kernel.h"

typedef uint32_t axis_set;
#define AXIS(index) ((axis_set)1 << (index))

// The inner loops that combine elements of one dtype in one way. Every length is at least 1.
struct fold {
    const void *identity;
    // out[r] combines the `length` elements of row r.
    void (*rows)(void *out, const void *in, size_t rows, size_t length);
    // out[c] combines the `length` elements of column c, which are `stride` elements apart.
    void (*columns)(void *out, const void *in, size_t columns, size_t length, size_t stride);
    // Combines in[i] into out[i].
    void (*into)(void *out, const void *in, size_t count);
    const struct fold *then; // for combining the results further, if not this one
};

struct reducer {
    enum dtype dtype;
    const struct fold *fold;
    // Changes results that each combined `terms` elements, which may be 0. May be NULL.
    void (*finish)(void *results, size_t count, size_t terms);
    int extreme; // 1 for a maximum, -1 for a minimum
};

// Those that make no sense for a dtype are left empty.
struct reducers {
    struct reducer sum, product, mean, max, min;
    struct reducer sum_over_root; // divided by the square root of the number of terms
    struct reducer sum_of_squares, half_sum_of_squares, norm;
};
extern const struct reducers reducers_f32, reducers_f64, reducers_c64, reducers_c128, reducers_i32, reducers_i64,
    reducers_u8, reducers_u64;

// `in` has `shape`, which shape_count accepts. `out` has the axes that are left, and does not overlap it. Uses the
// call's threads and scratch space.
MUST_USE gdbg_status *reduce_axes(const struct kernel_call *call, const struct reducer *reducer, void *out,
                                  const void *in, const struct shape *shape, axis_set axes);
