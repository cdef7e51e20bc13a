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

static void gather(const struct matrix *matrix, size_t rows, size_t columns, void *to) {
    elem *out = to;
    for (size_t i = 0; i < rows; i++) {
        const elem *row = (const elem *)matrix->data + matrix->row_offsets[i];
        for (size_t j = 0; j < columns; j++) *out++ = row[matrix->column_offsets[j]];
    }
}

CPU_CLONES static void add(const struct row_pairs *pairs) {
    elem *restrict sums = pairs->to;
    const elem *restrict terms = pairs->from;
    size_t rows = pairs->rows, columns = pairs->columns, to_stride = pairs->to_stride, from_stride = pairs->from_stride;
    if (columns < 4) { // too few to pay for a loop of their own
        for (size_t j = 0; j < columns; j++) {
            for (size_t i = 0; i < rows; i++) sums[i * to_stride + j] += terms[i * from_stride + j];
        }
        return;
    }
    for (size_t i = 0; i < rows; i++, sums += to_stride, terms += from_stride) {
        for (size_t j = 0; j < columns; j++) sums[j] += terms[j];
    }
}

const struct gemm_loops TYPED(gemm_loops) = {multiply, gather, add};
