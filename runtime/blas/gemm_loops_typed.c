#include "runtime/blas/gemm.h"
#include "runtime/elements/elem.h"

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

// Adds `width` columns if that many are left from `first` on, and returns the first that is then left. A constant
// `width` needs no loop across the row.
static ALWAYS_INLINE size_t add_columns(struct row_pairs pairs, size_t first, size_t width) {
    if (pairs.columns - first < width) return first;
    elem *sums = (elem *)pairs.to + first;
    const elem *terms = (const elem *)pairs.from + first;
#pragma GCC unroll 1
    for (size_t i = 0; i < pairs.rows; i++, sums += pairs.to_stride, terms += pairs.from_stride) {
#pragma GCC unroll 1
        INDEPENDENT_ITERATIONS for (size_t j = 0; j < width; j++) sums[j] += terms[j];
    }
    return first + width;
}

CPU_CLONES static void add(const struct row_pairs *shared) {
    struct row_pairs pairs = *shared;
    size_t done = pairs.columns / 16 * 16;
    if (done) add_columns(pairs, 0, done);
    done = add_columns(pairs, done, 8);
    done = add_columns(pairs, done, 4);
    done = add_columns(pairs, done, 2);
    add_columns(pairs, done, 1);
}

const struct gemm_loops TYPED(gemm_loops) = {multiply, gather, add};
