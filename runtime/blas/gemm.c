#include "runtime/blas/gemm.h"

#include "runtime/blas/gemm_vector.h"

#include <limits.h>

enum {
    BLOCK = 384,            // the rows and the depth of one call, so that a gathered block stays in the cache
    LEAST_BLAS_WORK = 4096, // in multiplications; less is done sooner than OpenBLAS is found
};

// The CBLAS interface, which passes complex factors by address.
enum { CBLAS_ROW_MAJOR = 101, CBLAS_AS_STORED = 111, CBLAS_TRANSPOSED = 112 };
#define CBLAS_GEMM(factor) \
    void (*)(int, int, int, int, int, int, factor, const void *, int, const void *, int, factor, void *, int)

static const struct {
    const struct gemm_loops *loops;
    const char *blas_name;
} methods[DT_COUNT] = {
    [DT_FLOAT32] = {&gemm_loops_f32, "cblas_sgemm"},
    [DT_FLOAT64] = {&gemm_loops_f64, "cblas_dgemm"},
    [DT_COMPLEX64] = {&gemm_loops_c64, "cblas_cgemm"},
    [DT_COMPLEX128] = {&gemm_loops_c128, "cblas_zgemm"},
    [DT_INT32] = {&gemm_loops_i32},
    [DT_INT64] = {&gemm_loops_i64},
    [DT_UINT64] = {&gemm_loops_i64},
};

const struct gemm_kernel *gemm_usable_kernel(size_t index) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f") && index-- == 0) return &gemm_kernel_avx512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && index == 0) return &gemm_kernel_avx2;
#endif
    (void)index;
    return NULL;
}

static bool suits_blas(const struct gemm *gemm) {
    return (double)gemm->rows * (double)gemm->columns * (double)gemm->depth >= LEAST_BLAS_WORK &&
           MAX(gemm->out_stride, MAX(gemm->a.stride, gemm->b.stride)) <= INT_MAX;
}

gdbg_status *multiplier_init(struct multiplier *multiplier, enum dtype dtype, const struct gemm *largest,
                             struct thread_pool *pool, struct arena *arena) {
    *multiplier = (struct multiplier){.dtype = dtype, .loops = methods[dtype].loops};
    size_t space = matrix_is_indexed(&largest->a) ? MIN(largest->rows, BLOCK) * MIN(largest->depth, BLOCK) : 0;
    multiplier->own_kernel = dtype == DT_FLOAT32 ? gemm_usable_kernel(0) : NULL;
    if (multiplier->own_kernel) {
        space = multiplier->own_kernel->space(largest);
    } else if (methods[dtype].blas_name && suits_blas(largest)) {
        TRY(blas_lookup(methods[dtype].blas_name, &multiplier->blas));
    }
    return worker_rooms_init(&multiplier->rooms, pool, arena, space * dtype_size(dtype));
}

bool multiplier_suits_transposed(const struct multiplier *multiplier, const struct gemm *gemm) {
    return multiplier->own_kernel && multiplier->own_kernel->suits_dots(gemm);
}

static void call_blas(const struct multiplier *multiplier, const struct gemm *gemm, bool accumulate) {
#define CALL(factor, one, kept)                                                                                      \
    ((CBLAS_GEMM(factor))multiplier->blas)(CBLAS_ROW_MAJOR, gemm->a.transposed ? CBLAS_TRANSPOSED : CBLAS_AS_STORED, \
                                           gemm->b.transposed ? CBLAS_TRANSPOSED : CBLAS_AS_STORED, (int)gemm->rows, \
                                           (int)gemm->columns, (int)gemm->depth, one, gemm->a.data,                  \
                                           (int)gemm->a.stride, gemm->b.data, (int)gemm->b.stride, kept, gemm->out,  \
                                           (int)gemm->out_stride)
    switch (multiplier->dtype) {
    case DT_FLOAT32: CALL(float, 1, accumulate); break;
    case DT_FLOAT64: CALL(double, 1, accumulate); break;
    case DT_COMPLEX64: CALL(const float *, (float[2]){1}, (float[2]){accumulate}); break;
    default: CALL(const double *, (double[2]){1}, (double[2]){accumulate}); break;
    }
#undef CALL
}

static void multiply_by_blocks(const struct multiplier *multiplier, const struct gemm *gemm, void *space) {
    size_t size = dtype_size(multiplier->dtype);
    struct gemm block = *gemm;
    for (size_t row = 0; row < gemm->rows; row += BLOCK) {
        block.rows = MIN(gemm->rows - row, BLOCK);
        block.out = (char *)gemm->out + row * gemm->out_stride * size;
        for (size_t k = 0; k < gemm->depth; k += BLOCK) {
            block.depth = MIN(gemm->depth - k, BLOCK);
            block.a = matrix_from(gemm->a, row, k, size);
            if (matrix_is_indexed(&block.a)) {
                multiplier->loops->gather(&block.a, block.rows, block.depth, space);
                block.a = (struct matrix){space, block.depth};
            }
            block.b = matrix_from(gemm->b, k, 0, size);
            if (multiplier->blas)
                call_blas(multiplier, &block, k > 0);
            else
                multiplier->loops->multiply(&block, k > 0);
        }
    }
}

void multiplier_run(const struct multiplier *multiplier, int worker, const struct gemm *gemm) {
    void *space = worker_room(&multiplier->rooms, worker);
    if (multiplier->own_kernel)
        multiplier->own_kernel->multiply(gemm, space);
    else
        multiply_by_blocks(multiplier, gemm, space);
}
