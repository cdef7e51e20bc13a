// Normalises each row of a float32 or float64 tensor by the row's own statistics:
//
//   out = (x - mean) / sqrt(variance + epsilon) * scale + bias
#pragma once

#include "runtime/kernels/cores/core.h"

struct layer_norm {
    const gdbg_tensor *x;
    size_t width; // of a row
    float epsilon;
    bool is_rms; // the mean counts as 0

    // NULL, or of the dtype of `x`. Each has the values for a whole number of rows, and then starts again.
    const gdbg_tensor *scale, *bias;
    // If above 1, each of their values is for this many neighbours, which divides the width. They then start again
    // after any number of values.
    size_t repeats;
    float deviation_margin; // added to the root

    gdbg_tensor *out;                      // may be `x`
    gdbg_tensor *mean, *inverse_deviation; // NULL, or one for each row, of any float dtype
};

MUST_USE gdbg_status *layer_norm_run(const struct core_env *env, const struct layer_norm *norm);

// For the core's own files: the CPU's loops.
void layer_norm_rows_f32(const struct core_env *env, const struct layer_norm *norm, size_t rows);
void layer_norm_rows_f64(const struct core_env *env, const struct layer_norm *norm, size_t rows);
