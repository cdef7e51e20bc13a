// A sparse tensor is three dense ones: a matrix with the coordinates of an element in each row, the values, and the
// dense shape, which may be far too large to make.
#pragma once

#include "runtime/kernels/kernel.h"

struct sparse_entry {
    const int64_t *index;
    const void *value;
    int rank;
    size_t order; // its place as it was read
};

struct sparse {
    struct sparse_entry *entries; // in the call's scratch space
    size_t count;
    struct shape shape;
};

// Reads inputs `first`, `first + step` and `first + 2 * step`, and checks that every index is within the shape.
MUST_USE gdbg_status *sparse_read(struct kernel_call *call, int first, int step, struct sparse *out);

// Row-major order, by the first `rank` coordinates.
int sparse_compare(const int64_t *a, const int64_t *b, int rank);
// Puts the entries in that order. Equal ones stay as they were read.
void sparse_sort(struct sparse *sparse);

// The row-major position of `index` in a shape that shape_count accepts.
static inline size_t sparse_position(const struct shape *shape, const int64_t *index) {
    int64_t position = 0;
    for (int axis = 0; axis < shape->rank; axis++) position = position * shape->dims[axis] + index[axis];
    return (size_t)position;
}

// Makes outputs `first` and `first + step`, and `first + 2 * step` if the op has that.
MUST_USE gdbg_status *sparse_output_at(struct kernel_call *call, int first, int step, const struct sparse *sparse);
static inline MUST_USE gdbg_status *sparse_output(struct kernel_call *call, const struct sparse *sparse) {
    return sparse_output_at(call, 0, 1, sparse);
}
