// The inner loops of reductions.
#include "runtime/elements/elem.h"
#include "runtime/kernels/cores/folds.h"
#include "runtime/kernels/math/formulas.h"

#if ELEM_IS_FLOAT
#define HOT CPU_CLONES
#else
#define HOT
#endif

typedef elem combine_fn(elem a, elem b);
typedef elem map_fn(elem x);

static inline elem same(elem x) { return x; }

// The compiler may not reorder float arithmetic, so the independent accumulators that vectorise are written out.
enum { LANES = 32, QUARTER = LANES / 4 };

static ALWAYS_INLINE elem combine_four(const elem *values, size_t step, combine_fn *combine) {
    return combine(combine(values[0], values[step]), combine(values[2 * step], values[3 * step]));
}

static ALWAYS_INLINE elem fold_row(const elem *in, size_t length, elem identity, combine_fn *combine, map_fn *map) {
    size_t at = 0;
    elem result = identity;
    if (length >= LANES) {
        elem lanes[LANES], quarter[QUARTER];
        for (size_t i = 0; i < LANES; i++) lanes[i] = identity;
        for (; at + LANES <= length; at += LANES) {
            for (size_t i = 0; i < LANES; i++) lanes[i] = combine(lanes[i], map(in[at + i]));
        }
#pragma GCC unroll 1 // unrolled first, it would not be vectorised
        for (size_t i = 0; i < QUARTER; i++) quarter[i] = combine_four(lanes + i, QUARTER, combine);
        result = combine(combine_four(quarter, 2, combine), combine_four(quarter + 1, 2, combine));
    }
    for (; at < length; at++) result = combine(result, map(in[at]));
    return result;
}

// Takes four rows at a time, to save loads and stores of the results.
static ALWAYS_INLINE void fold_columns(elem *restrict out, const elem *restrict in, size_t columns, size_t length,
                                       size_t stride, combine_fn *combine, map_fn *map) {
    for (size_t i = 0; i < columns; i++) out[i] = map(in[i]);
    size_t row = 1;
    for (; row + 4 <= length; row += 4) {
        const elem *a = in + row * stride, *b = a + stride, *c = b + stride, *d = c + stride;
        for (size_t i = 0; i < columns; i++)
            out[i] = combine(out[i], combine(combine(map(a[i]), map(b[i])), combine(map(c[i]), map(d[i]))));
    }
    for (; row < length; row++) {
        for (size_t i = 0; i < columns; i++) out[i] = combine(out[i], map(in[row * stride + i]));
    }
}

#define FOLD_LOOPS(name, identity, combine, map)                                                              \
    HOT static void name##_rows(void *out, const void *in, size_t rows, size_t length) {                      \
        for (size_t i = 0; i < rows; i++)                                                                     \
            ((elem *)out)[i] = fold_row((const elem *)in + i * length, length, identity, combine, map);       \
    }                                                                                                         \
    HOT static void name##_columns(void *out, const void *in, size_t columns, size_t length, size_t stride) { \
        fold_columns(out, in, columns, length, stride, combine, map);                                         \
    }

#define INTO_LOOP(name, combine)                                                                                \
    static void name##_into(void *restrict out, const void *restrict in, size_t count) {                        \
        for (size_t i = 0; i < count; i++) ((elem *)out)[i] = combine(((elem *)out)[i], ((const elem *)in)[i]); \
    }

static inline elem add(elem a, elem b) { return a + b; }
static inline elem multiply(elem a, elem b) { return a * b; }
static inline elem square(elem x) { return x * conjugate(x); }

// clang-format off
FOLD_LOOPS(sum, 0, add, same)
FOLD_LOOPS(product, 1, multiply, same)
FOLD_LOOPS(squares, 0, add, square)
HOT INTO_LOOP(sum, add)
INTO_LOOP(product, multiply)

static const struct fold sum = {&(const elem){0}, sum_rows, sum_columns, sum_into};
static const struct fold product = {&(const elem){1}, product_rows, product_columns, product_into};
static const struct fold squares = {&(const elem){0}, squares_rows, squares_columns, .then = &sum};
// clang-format on

#if !ELEM_IS_COMPLEX
#if ELEM_IS_FLOAT
static const elem least = -INFINITY, greatest = INFINITY;
#else
static const elem least = ELEM_LOWEST, greatest = ELEM_HIGHEST;
#endif

// Segment ops combine with these, and in TensorFlow a NaN there lasts only until the segment's next element.
static inline elem later_max(elem earlier, elem later) { return at_least(later, earlier); }
static inline elem later_min(elem earlier, elem later) { return at_most(later, earlier); }

#if ELEM_IS_FLOAT
static inline elem absolute(elem x) { return MATH(fabs)(x); }
#else
static inline elem absolute(elem x) { return x > 0 ? x : (elem)-x; }
#endif

// clang-format off
FOLD_LOOPS(magnitudes, 0, add, absolute)
FOLD_LOOPS(max, least, elem_max, same)
FOLD_LOOPS(min, greatest, elem_min, same)
INTO_LOOP(max, later_max)
INTO_LOOP(min, later_min)

static const struct fold magnitudes = {&(const elem){0}, magnitudes_rows, magnitudes_columns, .then = &sum};
static const struct fold max = {&least, max_rows, max_columns, max_into};
static const struct fold min = {&greatest, min_rows, min_columns, min_into};
// clang-format on
#endif

// The mean of nothing is NaN for floats, and otherwise 0.
static void divide_by_terms(void *results, size_t count, size_t terms) {
    elem *values = results;
    if (terms == 0 && !ELEM_IS_FLOAT) return;
#if ELEM_IS_SIGNED
    const int64_t divisor = (int64_t)terms;
#elif ELEM_IS_UNSIGNED
    const uint64_t divisor = terms;
#else
    const real divisor = (real)terms;
#endif
    for (size_t i = 0; i < count; i++) values[i] = (elem)(values[i] / divisor);
}

static void take_root(void *results, size_t count, size_t terms) {
    (void)terms;
    elem *values = results;
#if ELEM_IS_INTEGER
    // A sum that wrapped below 0 has no root.
    for (size_t i = 0; i < count; i++) values[i] = (double)values[i] < 0 ? least : (elem)sqrt((double)values[i]);
#else
    for (size_t i = 0; i < count; i++) values[i] = MATH(sqrt)(values[i]);
#endif
}

#if ELEM_IS_FLOAT
static void divide_by_root(void *results, size_t count, size_t terms) {
    elem *values = results;
    const elem divisor = MATH(sqrt)((elem)terms);
    for (size_t i = 0; i < count; i++) values[i] /= divisor;
}

static void halve(void *results, size_t count, size_t terms) {
    (void)terms;
    divide_by_terms(results, count, 2);
}

static void take_log(void *results, size_t count, size_t terms) {
    (void)terms;
    elem *values = results;
    for (size_t i = 0; i < count; i++) values[i] = MATH(log)(values[i]);
}

// The greatest element is taken out of each term, so that none overflows.
static elem log_sum_exp_of(const elem *in, size_t length, size_t stride, elem highest) {
    if (!isfinite(highest)) return highest;
    double total = 0;
    for (size_t i = 0; i < length; i++) total += MATH(exp)(in[i * stride] - highest);
    return highest + (elem)log(total);
}

static void log_sum_exp_rows(void *out, const void *in, size_t rows, size_t length) {
    elem *results = out;
    max_rows(out, in, rows, length);
    for (size_t i = 0; i < rows; i++) results[i] = log_sum_exp_of((const elem *)in + i * length, length, 1, results[i]);
}

static void log_sum_exp_columns(void *out, const void *in, size_t columns, size_t length, size_t stride) {
    elem *results = out;
    max_columns(out, in, columns, length, stride);
    for (size_t i = 0; i < columns; i++) results[i] = log_sum_exp_of((const elem *)in + i, length, stride, results[i]);
}

static const struct fold log_sum_exp = {&least, log_sum_exp_rows, log_sum_exp_columns};
#endif

const struct reducers TYPED(reducers) = {
    .sum = {REDUCE_SUM, ELEM_DTYPE, &sum},
    .product = {REDUCE_PRODUCT, ELEM_DTYPE, &product},
    .mean = {REDUCE_MEAN, ELEM_DTYPE, &sum, divide_by_terms},
    .sum_of_squares = {REDUCE_SQUARES, ELEM_DTYPE, &squares},
    .norm = {REDUCE_NORM, ELEM_DTYPE, &squares, take_root},
#if !ELEM_IS_COMPLEX
    .max = {REDUCE_MAX, ELEM_DTYPE, &max, .extreme = 1},
    .min = {REDUCE_MIN, ELEM_DTYPE, &min, .extreme = -1},
    .sum_of_magnitudes = {REDUCE_MAGNITUDES, ELEM_DTYPE, &magnitudes},
#endif
#if ELEM_IS_FLOAT
    .sum_over_root = {REDUCE_SUM_OVER_ROOT, ELEM_DTYPE, &sum, divide_by_root},
    .half_sum_of_squares = {REDUCE_HALF_SQUARES, ELEM_DTYPE, &squares, halve},
    .log_sum = {REDUCE_LOG_SUM, ELEM_DTYPE, &sum, take_log},
    .log_sum_exp = {REDUCE_LOG_SUM_EXP, ELEM_DTYPE, &log_sum_exp},
#endif
};
