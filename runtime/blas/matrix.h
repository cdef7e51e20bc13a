// The operands of a matrix product.
#pragma once

#include "base/compiler.h"

struct matrix_block {
    size_t row, rows, column, columns;
};

// Element (i, j) is data[i * stride + j], or data[j * stride + i] if the matrix is transposed.
struct matrix {
    const void *data;
    size_t stride;
    bool transposed;

    // Set for an indexed matrix, such as the windows of a convolution, which is never stored whole. Element (i, j) is
    // then data[row_offsets[i] + column_offsets[j]], and `transposed` only hints that a column's elements lie close.
    const size_t *row_offsets, *column_offsets;
};

static inline bool matrix_is_indexed(const struct matrix *matrix) { return matrix->row_offsets != NULL; }

static inline struct matrix matrix_transposed(struct matrix matrix) {
    return (struct matrix){matrix.data, matrix.stride, !matrix.transposed, matrix.column_offsets, matrix.row_offsets};
}

// The part of `matrix` from element (row, column) on.
static inline struct matrix matrix_from(struct matrix matrix, size_t row, size_t column, size_t element_size) {
    if (matrix_is_indexed(&matrix)) {
        matrix.row_offsets += row;
        matrix.column_offsets += column;
    } else {
        size_t major = matrix.transposed ? column : row, minor = matrix.transposed ? row : column;
        matrix.data = (const char *)matrix.data + (major * matrix.stride + minor) * element_size;
    }
    return matrix;
}
