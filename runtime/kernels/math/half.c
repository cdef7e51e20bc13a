// Divisions of 16-bit floats that round to a whole number. Widening would be wrong by 1 wherever the quotient, once
// rounded to 16 bits, is whole.
#include "runtime/elements/half.h"
#include "runtime/kernels/math/elementwise.h"

#include <math.h>

static ALWAYS_INLINE void divide(const struct element_row *row, float (*widen)(uint16_t), uint16_t (*narrow)(float),
                                 float (*whole)(float)) {
    const uint16_t *x = row->in[0], *y = row->in[1];
    uint16_t *out = row->out;
    for (size_t i = 0; i < row->count; i++) out[i] = narrow(whole(widen(narrow(widen(x[i]) / widen(y[i])))));
}

static void floor_float16_row(const struct element_row *row) { divide(row, float16_widen, float16_narrow, floorf); }
static void floor_bfloat16_row(const struct element_row *row) { divide(row, bfloat16_widen, bfloat16_narrow, floorf); }
static void truncate_float16_row(const struct element_row *row) { divide(row, float16_widen, float16_narrow, truncf); }
static void truncate_bfloat16_row(const struct element_row *row) {
    divide(row, bfloat16_widen, bfloat16_narrow, truncf);
}

const struct kernel_def half_kernels[] = {
    {"FloorDiv", DT_FLOAT16, elementwise_compute, ROW(floor_float16)},
    {"FloorDiv", DT_BFLOAT16, elementwise_compute, ROW(floor_bfloat16)},
    {"TruncateDiv", DT_FLOAT16, elementwise_compute, ROW(truncate_float16)},
    {"TruncateDiv", DT_BFLOAT16, elementwise_compute, ROW(truncate_bfloat16)},
    {0},
};
