// The matrices of input 0, one at a time, as LAPACK wants them: by columns, and in float64 or complex128.
#pragma once

#include "runtime/kernels/kernel.h"

// The params of these ops. Each has only some of the attributes.
struct problem_options {
    bool full_matrices, wants_vectors, fast;
};
MUST_USE gdbg_status *problem_prepare(struct kernel_setup *setup);

// A matrix of m rows and n columns.
struct problem {
    struct kernel_call *call;
    const struct problem_options *options;
    enum dtype dtype; // of the buffers
    size_t index;
    int m, n, least, work_size;
    void *a;      // the matrix, with room for as many columns as full_matrices asks for
    void *values; // `least` of them
    void *u, *vt; // for the op's own use
    void *work;
    double *real_work;
    bool failed; // all that is stored is NaN
};

// With `as_complex`, real matrices are made complex.
MUST_USE gdbg_status *problem_start(struct kernel_call *call, bool as_complex, struct problem *out);
MUST_USE gdbg_status *problem_expect_square(const struct problem *p);
// Scratch space for `count` elements.
MUST_USE gdbg_status *problem_buffer(const struct problem *p, int64_t count, void **out);

// An output of zeros that has `own` for each matrix.
MUST_USE gdbg_status *problem_output(const struct problem *p, int slot, const struct shape *own);

// Copies this problem's matrix of an input, by columns `step` apart. LAPACK is not given NaN or infinities: they make
// the problem fail.
void problem_load(struct problem *p, int input, bool lower_only, void *to, int step);
// Loads each matrix of input 0 in turn.
MUST_USE gdbg_status *problem_solve_each(struct problem *p, bool lower_only, gdbg_status *(*solve)(struct problem *));

// Writes this problem's part of an output from `from`, where rows and columns are the given steps apart.
void problem_store(const struct problem *p, int slot, const void *from, int row_step, int column_step);
// Writes a vector from float64, whatever the buffers are.
void problem_store_reals(const struct problem *p, int slot, const double *from);

// clang-format off
#define PROBLEM_ROW(op, dtype, compute, kind) {op, dtype, compute, problem_prepare, .variant = (kind)}
#define PROBLEM_ROWS(op, ...)                                                             \
    PROBLEM_ROW(op, DT_FLOAT32, __VA_ARGS__), PROBLEM_ROW(op, DT_FLOAT64, __VA_ARGS__),   \
    PROBLEM_ROW(op, DT_COMPLEX64, __VA_ARGS__), PROBLEM_ROW(op, DT_COMPLEX128, __VA_ARGS__)
// clang-format on
