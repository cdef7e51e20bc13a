#include "src/compare/difference.h"

#include "runtime/tensor/convert.h"

#include <math.h>

enum { BLOCK = 256 };

static struct difference beyond_measure(enum likeness by) { return (struct difference){by, .relative = INFINITY}; }

static double distance(double a, double b) {
    if (a == b || (isnan(a) && isnan(b))) return 0;
    return isfinite(a) && isfinite(b) ? fabs(a - b) : INFINITY;
}

static double finite_magnitude(double value) { return isfinite(value) ? fabs(value) : 0; }

static double relative_to(double gap, double magnitude) { return gap == 0 ? 0 : gap / magnitude; }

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
    convert_elements(out, dtype, (const char *)tensor->data + start * dtype_size(tensor->dtype), tensor->dtype, count);
}

// Doubles cannot tell neighbouring 64-bit integers apart.
static double integer_distance(const gdbg_tensor *a, const gdbg_tensor *b, size_t index) {
    uint64_t x = ((const uint64_t *)a->data)[index], y = ((const uint64_t *)b->data)[index];
    return (double)((a->dtype == DT_INT64 ? (int64_t)x < (int64_t)y : x < y) ? y - x : x - y);
}

static struct difference compare_numbers(const gdbg_tensor *a, const gdbg_tensor *b) {
    size_t parts = dtype_is_complex(a->dtype) || dtype_is_complex(b->dtype) ? 2 : 1;
    bool long_integers = a->dtype == b->dtype && (a->dtype == DT_INT64 || a->dtype == DT_UINT64);
    struct difference difference = {LIKENESS_ELEMENTS};
    double magnitude = 0, x[2 * BLOCK], y[2 * BLOCK];
    for (size_t start = 0; start < a->count; start += BLOCK) {
        size_t count = MIN(a->count - start, BLOCK), last_unequal = SIZE_MAX;
        widen(a, start, count, parts == 2 ? DT_COMPLEX128 : DT_FLOAT64, x);
        widen(b, start, count, parts == 2 ? DT_COMPLEX128 : DT_FLOAT64, y);
        for (size_t i = 0; i < count * parts; i++) {
            double larger = MAX(finite_magnitude(x[i]), finite_magnitude(y[i]));
            magnitude = MAX(magnitude, larger);
            double gap = long_integers ? integer_distance(a, b, start + i) : distance(x[i], y[i]);
            if (gap == 0) continue;
            size_t element = start + (i >> (parts - 1));
            difference.unequal += element != last_unequal;
            last_unequal = element;
            if (gap > difference.max_abs)
                difference = (struct difference){LIKENESS_ELEMENTS, gap, 0, element, {x[i], y[i]}, difference.unequal};
        }
    }
    difference.relative = relative_to(difference.max_abs, magnitude);
    return difference;
}

struct difference difference_of_values(const gdbg_tensor *a, const gdbg_tensor *b) {
    if ((a->dtype == DT_STRING) != (b->dtype == DT_STRING)) return beyond_measure(LIKENESS_KINDS);
    if (!shape_equal(&a->shape, &b->shape)) return beyond_measure(LIKENESS_SHAPES);
    if (a->dtype == DT_STRING) return compare_strings(a, b);
    return tensor_identical(a, b) ? (struct difference){LIKENESS_ELEMENTS} : compare_numbers(a, b);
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
    double gap = fmax(fmax(distance(x->min, y->min), distance(x->max, y->max)), distance(x->mean, y->mean));
    double magnitude = fmax(fmax(fabs(x->min), fabs(x->max)), fmax(fabs(y->min), fabs(y->max)));
    return (struct difference){LIKENESS_SUMMARIES, gap, relative_to(gap, magnitude)};
}
