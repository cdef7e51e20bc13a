// Matrix products on one thread. float32 runs on our own kernel where the CPU has AVX2 or AVX-512; otherwise floats and
// complex numbers run on OpenBLAS, and integers and tiny products on plain loops. None of them skips a zero.
#pragma once

#include "base/arena.h"
#include "runtime/blas/library.h"
#include "runtime/blas/matrix.h"
#include "runtime/elements/dtype.h"
#include "runtime/threads/pool.h"

// out[rows, columns] = a[rows, depth] * b[depth, columns]. No size is 0, and only `a` may be indexed.
struct gemm {
    size_t rows, columns, depth;
    struct matrix a, b;
    void *out;
    size_t out_stride;
};

// Rows of elements in two places. Strides count elements.
struct row_pairs {
    void *to;
    const void *from;
    size_t to_stride, from_stride, rows, columns;
};

// Plain loops for one dtype.
struct gemm_loops {
    // Takes no indexed matrix. With `accumulate`, adds to what is in `out`.
    void (*multiply)(const struct gemm *gemm, bool accumulate);
    // Writes the top left of an indexed matrix densely.
    void (*gather)(const struct matrix *matrix, size_t rows, size_t columns, void *to);
    void (*add)(const struct row_pairs *pairs);
};
extern const struct gemm_loops gemm_loops_f32, gemm_loops_f64, gemm_loops_c64, gemm_loops_c128, gemm_loops_i32,
    gemm_loops_i64;

// The way chosen to compute products of one kind, with work space for each worker.
struct multiplier {
    enum dtype dtype;
    const struct gemm_loops *loops;
    const struct gemm_kernel *own_kernel; // or NULL
    blas_function *blas;                  // NULL unless OpenBLAS is used
    struct worker_rooms rooms;
};

// Gets ready for products no larger than `largest`, whose data it does not read. The dtype must be float32, float64,
// complex64, complex128, int32, int64 or uint64.
MUST_USE gdbg_status *multiplier_init(struct multiplier *multiplier, enum dtype dtype, const struct gemm *largest,
                                      struct thread_pool *pool, struct arena *arena);

// Whether the product is as fast with its transposed `b` as it would be with a copy that is not. No data is read.
bool multiplier_suits_transposed(const struct multiplier *multiplier, const struct gemm *gemm);

void multiplier_run(const struct multiplier *multiplier, int worker, const struct gemm *gemm);
