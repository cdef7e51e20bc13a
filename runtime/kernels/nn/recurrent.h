// What the fused recurrent cells share, for files that are compiled for a float dtype.
#pragma once

#include "runtime/blas/product.h"
#include "runtime/elements/elem.h"
#include "runtime/kernels/kernel.h"

static inline elem logistic(elem x) { return 1 / (1 + MATH(exp)(-x)); }

// The slopes of the two activations, from their results.
static inline elem logistic_slope(elem y) { return y * (1 - y); }
static inline elem tanh_slope(elem y) { return 1 - y * y; }

// A matrix whose rows are `stride` elements apart, and its transpose.
static inline struct matrix rows_at(const void *data, size_t stride) { return (struct matrix){data, stride}; }
static inline struct matrix columns_at(const void *data, size_t stride) { return (struct matrix){data, stride, true}; }

// out[rows, columns] = a[rows, depth] * b[depth, columns], densely.
static inline MUST_USE gdbg_status *multiply_into(const struct kernel_call *call, void *out, size_t rows,
                                                  size_t columns, size_t depth, struct matrix a, struct matrix b) {
    SCOPED(arena) space = {0}; // its own, since a long sequence makes many products
    struct product product = {ELEM_DTYPE, {rows, columns, depth, a, b, out, columns}, .count = 1};
    return product_run(&product, call->pool, &space);
}

// Adds the rows of a dense matrix to `sums`.
static inline void add_rows(elem *sums, const elem *matrix, size_t rows, size_t columns) {
    for (size_t at = 0; at < rows * columns; at += columns) {
        for (size_t i = 0; i < columns; i++) sums[i] += matrix[at + i];
    }
}
