// Softmax, its logarithm and the cross entropy, of float32 or float64. A row that holds a NaN or +Inf, or only -Inf,
// gives NaN throughout.
#pragma once

#include "runtime/kernels/cores/core.h"

struct softmax {
    const gdbg_tensor *logits;
    gdbg_tensor *out;         // of the same shape; it may be the logits, unless `is_log`
    int first_axis, end_axis; // the classes lie along the axes from the first to before the end, taken together
    bool is_log;
};

MUST_USE gdbg_status *softmax_run(const struct core_env *env, const struct softmax *softmax);

// One row in place, for kernels that make their logits a few at a time.
void softmax_in_place_f32(float *row, size_t count);
void softmax_in_place_f64(double *row, size_t count);

struct cross_entropy {
    const gdbg_tensor *logits;  // [rows, classes]
    const gdbg_tensor *weights; // the labels, of the same shape; or NULL
    const int64_t *indices;     // or else the class of each row, on the host and in range
    gdbg_tensor *losses;        // [rows]
    gdbg_tensor *gradient;      // for the logits
};

MUST_USE gdbg_status *cross_entropy_run(const struct core_env *env, const struct cross_entropy *entropy);

// For the core's own files: a device's job for `rows` rows, done on the CPU.
struct softmax_job;
typedef void softmax_fn(struct thread_pool *pool, size_t rows, const struct softmax_job *job);
softmax_fn softmax_loops_f32, softmax_loops_f64;
