// A ragged tensor is its flat values and, for each ragged axis, a vector of the places where they split into rows.
#pragma once

#include "runtime/kernels/kernel.h"

// Row i is items at[i] to at[i + 1] - 1 of the next axis.
struct row_splits {
    const int64_t *at;
    size_t rows;
};

// Reads an input that must rise from 0 to `items`.
MUST_USE gdbg_status *ragged_read_splits(const struct kernel_call *call, int input, size_t items,
                                         struct row_splits *out);
