// Scales a result and adds a smaller tensor to it, in place: the bias of a convolution, or the third term of a product.
#pragma once

#include "runtime/kernels/cores/core.h"

// out = alpha * out + beta * values. The dtype is float32, float64, int32, int64 or uint64; for integers, the factors
// must be whole and within the dtype's range.
struct addend {
    gdbg_tensor *out;
    const gdbg_tensor *values; // or NULL
    const struct shape *shape; // what `values` count as having, which broadcasts to that of `out`; NULL for their own
    double alpha, beta;
};

MUST_USE gdbg_status *addend_run(const struct core_env *env, const struct addend *addend);

// For the core's own files: `count` elements. The `step` of the values is 0 or 1.
typedef void addend_row_fn(void *out, const void *values, size_t step, size_t count, double alpha, double beta);
addend_row_fn addend_row_f32, addend_row_f64, addend_row_i32, addend_row_i64;
