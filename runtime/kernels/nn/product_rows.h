// Rows for the tables of the matrix products.
#pragma once

#include "runtime/kernels/kernel.h"

// The rows of an op that takes each dtype of runtime/blas.
// clang-format off
#define PRODUCT_ROWS(op, ...)                                                                      \
    {op, DT_FLOAT32, __VA_ARGS__}, {op, DT_FLOAT64, __VA_ARGS__}, {op, DT_COMPLEX64, __VA_ARGS__}, \
    {op, DT_COMPLEX128, __VA_ARGS__}, {op, DT_INT32, __VA_ARGS__}, {op, DT_INT64, __VA_ARGS__},    \
    {op, DT_UINT64, __VA_ARGS__}
// clang-format on
