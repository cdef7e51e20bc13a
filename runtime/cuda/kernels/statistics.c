// A tensor's health, as tensor/stats.c gives it on the host.
#include "runtime/cuda/kernels/define.h"

#include <math.h>

// A denormal counts as what it is, though converting it would flush it.
FORMULA double load_exactly(const struct device_job *job, size_t index) {
    if (job->dtype == DT_FLOAT64) return ((const double *)job->measure.in)[index];
    float value = load_narrow(job->measure.in, job->dtype, index);
    uint32_t bits = float_bits(value);
    return bits & 0x7f800000 ? value : (bits & 0x7fffff) * (bits >> 31 ? -0x1p-149 : 0x1p-149);
}

// Threads that race all write the same number.
FORMULA void check_element(const struct device_job *job, size_t index) {
    const void *in = job->measure.in;
    bool is_finite =
        job->dtype == DT_FLOAT64 ? isfinite(((const double *)in)[index]) : isfinite(load_narrow(in, job->dtype, index));
    if (!is_finite) job->measure.out->nan = 1;
}
DEFINE_KERNEL(check, check_element, 1)

// An element is a part of its own.
FORMULA struct tensor_stats load_part(const struct device_job *job, size_t index) {
    if (job->kind == JOB_MERGE) return ((const struct tensor_stats *)job->measure.in)[index];
    double x = load_exactly(job, index);
    bool is_finite = isfinite(x);
    struct tensor_stats part = {
        isnan(x) != 0, !is_finite && x < 0, is_finite && x < 0, x == 0, is_finite && x > 0, !is_finite && x > 0,
    };
    part.min = part.max = part.mean = is_finite ? x : NAN;
    return part;
}

// Sums are taken about the first mean, so that little cancels. A power of two keeps the squares in range.
FORMULA void find_moments(const struct device_job *job, size_t first, struct tensor_stats *total) {
    double largest = fmax(-total->min, total->max), origin = NAN, sum = 0, squares = 0;
    double scale = largest > 0x1p300 ? 0x1p-600 : largest < 0x1p-300 ? 0x1p600 : 1;
    for (size_t i = first; i < job->measure.length; i += job->count) {
        struct tensor_stats part = load_part(job, i);
        double weight = (double)stats_finite_count(&part), spread = part.std * scale;
        if (weight == 0) continue;
        if (isnan(origin)) origin = part.mean * scale;
        double distance = part.mean * scale - origin;
        sum += weight * distance;
        squares += weight * (distance * distance + spread * spread);
    }
    double count = (double)stats_finite_count(total), offset = sum / count;
    total->mean = (origin + offset) / scale;
    total->std = count ? sqrt(fmax(squares / count - offset * offset, 0.0)) / scale : NAN;
}

FORMULA void measure_part(const struct device_job *job, size_t first) {
    struct tensor_stats total = {0};
    total.min = total.max = NAN;
    for (size_t i = first; i < job->measure.length; i += job->count) {
        struct tensor_stats part = load_part(job, i);
        stats_add_counts(&total, &part);
        total.min = fmin(total.min, part.min);
        total.max = fmax(total.max, part.max);
    }
    find_moments(job, first, &total);
    job->measure.out[first] = total;
}
DEFINE_KERNEL(measure, measure_part, 1)
