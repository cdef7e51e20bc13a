#include "runtime/elements/elem.h"
#include "runtime/kernels/onnx/nn/layer_norm.h"
#include "runtime/tensor/convert.h"

// Each lane sums a few terms in the dtype's own precision, and whole blocks are summed as doubles.
enum { LANES = 32, BLOCK = 32 * LANES };

static ALWAYS_INLINE elem term(elem x, elem centre, bool squares) {
    return squares ? (x - centre) * (x - centre) : x - centre;
}

static ALWAYS_INLINE void fold_lanes(elem *lanes, size_t half) {
#pragma GCC unroll 1 // unrolled, it would not be vectorised
    for (size_t j = 0; j < half; j++) lanes[j] += lanes[half + j];
}

// The mean of x - centre, or of its square. `squares` is a constant.
static ALWAYS_INLINE double mean_about(const elem *x, size_t count, elem centre, bool squares) {
    double sum = 0;
    size_t at = 0;
    while (at + LANES <= count) {
        elem lanes[LANES] = {0};
        for (size_t end = MIN(at + BLOCK, count); at + LANES <= end; at += LANES) {
#pragma GCC unroll 2
            for (size_t j = 0; j < LANES; j++) lanes[j] += term(x[at + j], centre, squares);
        }
        fold_lanes(lanes, 16);
        fold_lanes(lanes, 8);
        fold_lanes(lanes, 4);
        sum += (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
    }
    for (; at < count; at++) sum += term(x[at], centre, squares);
    return sum / (double)count;
}

static inline const elem *values_at(const gdbg_tensor *values, size_t index) {
    return values ? (const elem *)values->data + index % values->count : NULL;
}

static ALWAYS_INLINE void scale_row(const struct layer_norm *norm, size_t first, elem mean, elem factor) {
    const elem *x = (const elem *)norm->x->data + first;
    elem *out = (elem *)norm->out->data + first;
    size_t width = norm->width;
    if (norm->repeats <= 1 && norm->scale) {
        const elem *scale = values_at(norm->scale, first), *bias = values_at(norm->bias, first);
        if (bias) {
            INDEPENDENT_ITERATIONS
            for (size_t i = 0; i < width; i++) out[i] = (x[i] - mean) * factor * scale[i] + bias[i];
        } else {
            INDEPENDENT_ITERATIONS
            for (size_t i = 0; i < width; i++) out[i] = (x[i] - mean) * factor * scale[i];
        }
        return;
    }
    size_t run = norm->scale || norm->bias ? MAX(norm->repeats, 1) : width;
    for (size_t at = 0; at < width; at += run) {
        const elem *scale = values_at(norm->scale, (first + at) / run),
                   *bias = values_at(norm->bias, (first + at) / run);
        elem slope = scale ? factor * *scale : factor, offset = bias ? *bias : 0;
        INDEPENDENT_ITERATIONS
        for (size_t i = at; i < at + run; i++) out[i] = (x[i] - mean) * slope + offset;
    }
}

static void record(const gdbg_tensor *statistics, size_t row, double value) {
    convert_elements(tensor_element(statistics, row), statistics->dtype, &value, DT_FLOAT64, 1);
}

CPU_CLONES static void normalise_rows(void *context, struct tile tile) {
    const struct layer_norm *norm = context;
    for (size_t row = tile.begin; row < tile.end; row++) {
        const elem *x = (const elem *)norm->x->data + row * norm->width;
        // Measured from its first element, a constant row has exactly that mean.
        elem origin = norm->width && isfinite(x[0]) ? x[0] : 0;
        elem mean = norm->is_rms ? 0 : (elem)(origin + mean_about(x, norm->width, origin, false));
        double factor = 1 / (sqrt(mean_about(x, norm->width, mean, true) + norm->epsilon) + norm->deviation_margin);
        if (norm->width) scale_row(norm, row * norm->width, mean, (elem)factor);
        if (norm->mean) record(norm->mean, row, mean);
        if (norm->inverse_deviation) record(norm->inverse_deviation, row, factor);
    }
}

void TYPED(layer_norm_rows)(const struct core_env *env, const struct layer_norm *norm, size_t rows) {
    struct layer_norm task = *norm;
    parallel_for(env->pool, rows, parallel_grain(norm->width + LANES), normalise_rows, &task);
}
