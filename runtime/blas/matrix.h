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

    // Set for a matrix that is never stored whole, such as the windows of a convolution. It writes `block`, as it would
    // be before any transposing, densely to `to`. Such a matrix has no stride.
    void (*gather)(const struct matrix *matrix, struct matrix_block block, void *to);
    const void *source;             // for `gather`, as is `data`
    size_t first_row, first_column; // where matrix_from has moved a gathered matrix to
};

// The part of `matrix` from element (row, column) on.
static inline struct matrix matrix_from(struct matrix matrix, size_t row, size_t column, size_t element_size) {
    size_t major = matrix.transposed ? column : row, minor = matrix.transposed ? row : column;
    if (matrix.gather) {
        matrix.first_row += major;
        matrix.first_column += minor;
    } else {
        matrix.data = (const char *)matrix.data + (major * matrix.stride + minor) * element_size;
    }
    return matrix;
}

// The top left of `matrix` as one that is in memory: in `buffer`, if it has to be gathered.
static inline struct matrix matrix_load(struct matrix matrix, size_t rows, size_t columns, void *buffer) {
    if (!matrix.gather) return matrix;
    size_t major = matrix.transposed ? columns : rows, minor = matrix.transposed ? rows : columns;
    matrix.gather(&matrix, (struct matrix_block){matrix.first_row, major, matrix.first_column, minor}, buffer);
    return (struct matrix){.data = buffer, .stride = minor, .transposed = matrix.transposed};
}
