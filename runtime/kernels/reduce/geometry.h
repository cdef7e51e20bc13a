// The shapes of reductions and scans, for any back end.
#pragma once

#include "runtime/kernels/reduce/reduce.h"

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

// The axes of input 0 that input 1 lists.
MUST_USE gdbg_status *read_axes(const struct kernel_call *call, axis_set *out);
// The axis of input 0 that input 1, a scalar, names.
MUST_USE gdbg_status *read_axis(const struct kernel_call *call, int *out);
// A scalar input that must not be negative.
MUST_USE gdbg_status *read_size(const struct kernel_call *call, int input, int64_t *out);

// What is left of `shape`; with `keep_dims`, the reduced axes stay with size 1.
void reduced_shape(const struct shape *shape, axis_set axes, bool keep_dims, struct shape *out);

// Fails unless the node declares an integer dtype for an output that holds positions.
MUST_USE gdbg_status *expect_index_output(const struct kernel_call *call, int slot);
