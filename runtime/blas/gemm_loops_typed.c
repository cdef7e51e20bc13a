#include "runtime/blas/gemm.h"
#include "runtime/kernels/elem.h"

static void multiply(const struct gemm *gemm, bool accumulate) {
    const elem *a = gemm->a.data, *b = gemm->b.data;
    size_t a_row = gemm->a.transposed ? 1 : gemm->a.stride, a_column = gemm->a.transposed ? gemm->a.stride : 1;
    size_t columns = gemm->columns, depth = gemm->depth, b_stride = gemm->b.stride;
    for (size_t i = 0; i < gemm->rows; i++, a += a_row) {
        elem *out = (elem *)gemm->out + i * gemm->out_stride;
        if (!accumulate) memory_clear(out, columns * sizeof *out);
        if (gemm->b.transposed) {
            for (size_t j = 0; j < columns; j++) {
                elem sum = out[j];
                for (size_t k = 0; k < depth; k++) sum += a[k * a_column] * b[j * b_stride + k];
                out[j] = sum;
            }
        } else {
            for (size_t k = 0; k < depth; k++) {
                elem factor = a[k * a_column];
                for (size_t j = 0; j < columns; j++) out[j] += factor * b[k * b_stride + j];
            }
        }
    }
}

CPU_CLONES static void add(void *to, const void *from, size_t count) {
    elem *restrict sums = to;
    const elem *restrict terms = from;
    for (size_t i = 0; i < count; i++) sums[i] += terms[i];
}

const struct gemm_loops TYPED(gemm_loops) = {multiply, add};
