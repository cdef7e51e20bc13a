// The ways to combine elements, and the geometry of combining them along axes.
#pragma once

#include "runtime/kernels/cores/core.h"

typedef uint32_t axis_set;
#define AXIS(index) ((axis_set)1 << (index))

// An array seen as [outer, length, inner] around one axis.
struct axis_split {
    size_t outer, length, inner;
};

static inline struct axis_split split_at(const struct shape *shape, int axis) {
    return (struct axis_split){shape_span(shape, 0, axis), (size_t)shape->dims[axis],
                               shape_span(shape, axis + 1, shape->rank)};
}

// Drops axes of size 1, and merges neighbours that are both in `axes` or both not.
void merge_axes(struct shape *shape, axis_set *axes);

// The axis to reduce first, since that leaves the least for later passes. -1 if none is left.
int longest_axis(const struct shape *shape, axis_set axes);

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

enum reduction_kind {
    REDUCE_SUM,
    REDUCE_MEAN,
    REDUCE_PRODUCT,
    REDUCE_MAX,
    REDUCE_MIN,
    REDUCE_SUM_OVER_ROOT,
    REDUCE_SQUARES,
    REDUCE_HALF_SQUARES,
    REDUCE_NORM,
    REDUCE_MAGNITUDES,
    REDUCE_LOG_SUM,
    REDUCE_LOG_SUM_EXP
};

struct reducer {
    enum reduction_kind kind;
    enum dtype dtype;
    const struct fold *fold;
    // Changes results that each combined `terms` elements, which may be 0. May be NULL.
    void (*finish)(void *results, size_t count, size_t terms);
    int extreme; // 1 for a maximum, -1 for a minimum
};

// Those that make no sense for a dtype are left empty.
struct reducers {
    struct reducer sum, product, mean, max, min;
    struct reducer sum_over_root; // divided by the square root of the number of terms; not on a device
    struct reducer sum_of_squares, half_sum_of_squares, norm;
    struct reducer sum_of_magnitudes, log_sum, log_sum_exp;
};
extern const struct reducers reducers_f32, reducers_f64, reducers_c64, reducers_c128, reducers_i32, reducers_i64,
    reducers_u8, reducers_u64;

// Fills `out` from `in`, taken to have `shape`. It takes 16-bit floats too.
MUST_USE gdbg_status *reduce_on_device(const struct core_env *env, enum reduction_kind kind, gdbg_tensor *out,
                                       const gdbg_tensor *in, struct shape shape, axis_set axes);
