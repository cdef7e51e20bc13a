#include "src/precision/deviation.h"

#include "runtime/tensor/convert.h"

#include <math.h>

enum { BLOCK = 512 };

// Magnitudes are ordered as their bits are, with NaN last, and a maximum of integers vectorises.
static inline int64_t magnitude_bits(double value) {
    int64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits & INT64_MAX;
}

// Whether the block has a difference above `gap`, or a magnitude above `largest`.
CPU_CLONES static bool exceeds(const double *want, const double *got, size_t count, double gap, double largest) {
    int64_t widest = 0, greatest = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t apart = magnitude_bits(want[i] - got[i]), own = magnitude_bits(want[i]);
        widest = apart > widest ? apart : widest;
        greatest = own > greatest ? own : greatest;
    }
    return widest > magnitude_bits(gap) || greatest > magnitude_bits(largest);
}

static double gap_between(double want, double got) {
    if (want == got || (isnan(want) && isnan(got))) return 0;
    return isfinite(want) && isfinite(got) ? fabs(want - got) : INFINITY;
}

static struct deviation deviation_of_floats(const gdbg_tensor *want, const gdbg_tensor *got) {
    struct deviation found = {0};
    double widest = 0, wanted[BLOCK], gotten[BLOCK];
    for (size_t start = 0; start < want->count; start += BLOCK) {
        size_t count = MIN(BLOCK, want->count - start);
        tensor_read_doubles(want, start, count, wanted);
        tensor_read_doubles(got, start, count, gotten);
        if (!exceeds(wanted, gotten, count, widest, found.largest)) continue;
        for (size_t i = 0; i < count; i++) {
            if (isfinite(wanted[i])) found.largest = MAX(found.largest, fabs(wanted[i]));
            double gap = gap_between(wanted[i], gotten[i]);
            if (gap <= widest) continue;
            widest = gap;
            found = (struct deviation){0, found.largest, start + i, wanted[i], gotten[i]};
        }
    }
    found.error = widest > 0 ? widest / found.largest : 0;
    return found;
}

static bool elements_equal(const gdbg_tensor *a, const gdbg_tensor *b, size_t index) {
    const void *x = tensor_element(a, index), *y = tensor_element(b, index);
    return a->dtype == DT_STRING ? bytes_equal(*(const struct bytes *)x, *(const struct bytes *)y)
                                 : memcmp(x, y, dtype_size(a->dtype)) == 0;
}

// The real and imaginary parts, as floats.
static gdbg_tensor parts_of(const gdbg_tensor *tensor) {
    return (gdbg_tensor){tensor->data, 2 * tensor->count, tensor->dtype == DT_COMPLEX64 ? DT_FLOAT32 : DT_FLOAT64};
}

struct deviation deviation_of(const gdbg_tensor *want, const gdbg_tensor *got) {
    if (!shape_equal(&want->shape, &got->shape)) return (struct deviation){INFINITY, .shapes_differ = true};
    if (dtype_is_float(want->dtype)) return deviation_of_floats(want, got);
    if (dtype_is_complex(want->dtype)) {
        gdbg_tensor wanted = parts_of(want), gotten = parts_of(got);
        struct deviation found = deviation_of_floats(&wanted, &gotten);
        found.index /= 2;
        return found;
    }
    struct deviation found = {.is_discrete = true};
    size_t unequal = 0;
    for (size_t i = 0; i < want->count; i++) {
        if (!elements_equal(want, got, i) && unequal++ == 0) found.index = i;
    }
    if (!unequal) return found;
    found.error = (double)unequal / (double)want->count;
    if (want->dtype == DT_STRING) return found;
    found.want = tensor_double_at(want, found.index);
    found.got = tensor_double_at(got, found.index);
    return found;
}

struct vector_deviation vector_deviation_of(const gdbg_tensor *want, const gdbg_tensor *got,
                                            const gdbg_tensor *origin) {
    double wanted[BLOCK], gotten[BLOCK], starts[BLOCK] = {0};
    double want_squares = 0, got_squares = 0, apart_squares = 0, product = 0;
    for (size_t start = 0; start < want->count; start += BLOCK) {
        size_t count = MIN(BLOCK, want->count - start);
        tensor_read_doubles(want, start, count, wanted);
        tensor_read_doubles(got, start, count, gotten);
        if (origin) tensor_read_doubles(origin, start, count, starts);
        for (size_t i = 0; i < count; i++) {
            double a = wanted[i] - starts[i], b = gotten[i] - starts[i];
            want_squares += a * a;
            got_squares += b * b;
            apart_squares += (a - b) * (a - b);
            product += a * b;
        }
    }
    struct vector_deviation found = {sqrt(want_squares), sqrt(got_squares), sqrt(apart_squares)};
    found.cosine = found.want > 0 && found.got > 0 ? product / found.want / found.got : 0;
    return found;
}

double dtype_least_normal(enum dtype dtype) { return ldexp(1, 1 - ilogb(dtype_largest(dtype))); }

double dtype_spacing_at(enum dtype dtype, double value) {
    return ldexp(1, ilogb(fmax(fabs(value), dtype_least_normal(dtype))) - dtype_table[dtype].fraction_bits);
}
