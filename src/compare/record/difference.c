#include "src/compare/record/difference.h"

#include "base/interrupt.h"
#include "runtime/tensor/convert.h"

#include <float.h>
#include <math.h>

enum { BLOCK = 256 };

static struct difference beyond_measure(enum likeness by) { return (struct difference){by, .relative = INFINITY}; }

static double distance(double a, double b) {
    if (a == b || (isnan(a) && isnan(b))) return 0;
    return isfinite(a) && isfinite(b) ? fabs(a - b) : INFINITY;
}

static double finite_magnitude(double value) { return isfinite(value) ? fabs(value) : 0; }

double least_mask(enum dtype dtype) {
    return dtype_is_float(dtype) && dtype_size(dtype) > 1 ? dtype_largest(dtype) / 2 : INFINITY;
}

static double relative_to(double gap, double magnitude, bool exact) {
    return gap == 0 ? 0 : exact ? INFINITY : fmax(gap / magnitude, DBL_TRUE_MIN);
}

static struct difference compare_strings(const gdbg_tensor *a, const gdbg_tensor *b) {
    struct difference difference = {LIKENESS_STRINGS};
    const struct bytes *x = a->data, *y = b->data;
    for (size_t i = 0; i < a->count; i++) {
        if (!bytes_equal(x[i], y[i]) && difference.unequal++ == 0) difference.index = i;
    }
    difference.relative = difference.unequal ? INFINITY : 0;
    return difference;
}

static void widen(const gdbg_tensor *tensor, size_t start, size_t count, enum dtype dtype, double *out) {
    convert_elements(out, dtype, tensor_element(tensor, start), tensor->dtype, count);
}

static bool is_exact(enum dtype dtype) { return dtype == DT_BOOL || dtype_is_integer(dtype); }

static bool is_long_integer(const gdbg_tensor *tensor) {
    return tensor->dtype == DT_INT64 || tensor->dtype == DT_UINT64;
}

// Doubles cannot tell neighbouring 64-bit integers apart.
static long double unrounded(const gdbg_tensor *tensor, size_t index, double rounded) {
    _Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold any integer");
    if (!is_long_integer(tensor) || rounded == 0) return rounded;
    int64_t value = ((const int64_t *)tensor->data)[index];
    return tensor->dtype == DT_INT64 ? (long double)value : (long double)(uint64_t)value;
}

static struct difference compare_numbers(const gdbg_tensor *a, const gdbg_tensor *b) {
    size_t parts = dtype_is_complex(a->dtype) || dtype_is_complex(b->dtype) ? 2 : 1;
    bool long_integers = is_long_integer(a) || is_long_integer(b);
    struct difference difference = {LIKENESS_ELEMENTS, .exact = is_exact(a->dtype) || is_exact(b->dtype)};
    double mask = fmin(least_mask(a->dtype), least_mask(b->dtype));
    double magnitude = 0, x[2 * BLOCK], y[2 * BLOCK];
    for (size_t start = 0; start < a->count && !interrupt_is_pending(); start += BLOCK) {
        size_t count = MIN(a->count - start, BLOCK), last_unequal = SIZE_MAX;
        widen(a, start, count, parts == 2 ? DT_COMPLEX128 : DT_FLOAT64, x);
        widen(b, start, count, parts == 2 ? DT_COMPLEX128 : DT_FLOAT64, y);
        for (size_t i = 0; i < count * parts; i++) {
            size_t element = start + (i >> (parts - 1));
            double larger = MAX(finite_magnitude(x[i]), finite_magnitude(y[i])), gap = distance(x[i], y[i]);
            if (gap > 0 || larger < mask) magnitude = MAX(magnitude, larger);
            difference.both_nan |= isnan(x[i]) && isnan(y[i]);
            if (long_integers && isfinite(gap))
                gap = (double)fabsl(unrounded(a, element, x[i]) - unrounded(b, element, y[i]));
            if (gap == 0) continue;
            difference.unequal += element != last_unequal;
            last_unequal = element;
            if (gap <= difference.max_abs) continue;
            difference.max_abs = gap;
            difference.index = element;
            difference.values[0] = unrounded(a, element, x[i]);
            difference.values[1] = unrounded(b, element, y[i]);
        }
    }
    difference.relative = relative_to(difference.max_abs, magnitude, difference.exact);
    return difference;
}

gdbg_status *difference_of_values(gdbg_tensor *a, const gdbg_tensor *b, struct difference *out) {
    if ((a->dtype == DT_STRING) != (b->dtype == DT_STRING))
        *out = beyond_measure(LIKENESS_KINDS);
    else if (!shape_equal(&a->shape, &b->shape))
        *out = beyond_measure(LIKENESS_SHAPES);
    else if (a->dtype == DT_STRING)
        *out = compare_strings(a, b);
    else if (tensor_identical(a, b) && tensor_is_finite(NULL, a))
        *out = (struct difference){LIKENESS_ELEMENTS};
    else
        *out = compare_numbers(a, b);
    return interrupt_check();
}

static bool bad_counts_agree(const struct tensor_stats *a, const struct tensor_stats *b, enum dump_detail detail) {
    if (detail <= DETAIL_BAD_COUNTS) return a->nan == b->nan && a->neg_inf == b->neg_inf && a->pos_inf == b->pos_inf;
    return detail == DETAIL_NAN_COUNT ? a->nan == b->nan : stats_are_finite(a) == stats_are_finite(b);
}

struct difference difference_of_summaries(const struct dump_entry *a, const struct dump_entry *b) {
    struct shape shapes[] = {dump_entry_shape(a), dump_entry_shape(b)};
    if (!shape_compatible(&shapes[0], &shapes[1])) return beyond_measure(LIKENESS_SHAPES);
    enum dump_detail detail = MAX(a->detail, b->detail);
    bool incomparable = detail == DETAIL_FLAG && MIN(a->detail, b->detail) == DETAIL_NAN_COUNT;
    if (detail == DETAIL_NONE || incomparable || a->dtype == DT_STRING || b->dtype == DT_STRING)
        return (struct difference){LIKENESS_UNKNOWN};
    const struct tensor_stats *x = &a->stats, *y = &b->stats;
    if (!bad_counts_agree(x, y, detail)) return (struct difference){LIKENESS_SUMMARIES, INFINITY, INFINITY};
    if (detail != DETAIL_ALL || !stats_finite_count(x)) return (struct difference){LIKENESS_SUMMARIES};
    double gap = fmax(distance(x->min, y->min), distance(x->max, y->max));
    double magnitude = fmax(fmax(fabs(x->min), fabs(x->max)), fmax(fabs(y->min), fabs(y->max)));
    // Two means of the same integers may be rounded differently, so only their ends must be equal.
    bool exact = gap > 0 && (is_exact(a->dtype) || is_exact(b->dtype));
    gap = fmax(gap, distance(x->mean, y->mean));
    return (struct difference){LIKENESS_SUMMARIES, gap, relative_to(gap, magnitude, exact), .exact = exact};
}
