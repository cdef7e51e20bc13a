#include "runtime/ops/float_kernels.h"

#include <stdlib.h>

enum {
    F16 = 1 << DT_FLOAT16,
    BF16 = 1 << DT_BFLOAT16,
    F32 = 1 << DT_FLOAT32,
    F64 = 1 << DT_FLOAT64,
    ALL = F16 | BF16 | F32 | F64
};

static const struct float_kernel_row {
    const char *op, *attr;
    uint64_t dtypes;
} rows[] = {
#include "runtime/ops/float_kernels.inc"
};

static int compare_rows(const void *left, const void *right) {
    const struct float_kernel_row *a = left, *b = right;
    int order = strcmp(a->op, b->op);
    return order ? order : strcmp(a->attr, b->attr);
}

bool tensorflow_has_float_kernel(const struct op_def *op, const char *attr, enum dtype dtype) {
    const struct float_kernel_row *row =
        bsearch(&(struct float_kernel_row){op->name, attr}, rows, ARRAY_SIZE(rows), sizeof *rows, compare_rows);
    return row && row->dtypes >> dtype & 1;
}
