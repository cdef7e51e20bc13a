#include "src/charts/histogram.h"

#include "runtime/tensor/convert.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

enum { BLOCK = 512 };

void histogram_free(struct histogram *histogram) { free(STEAL(histogram->bins.items)); }

// Counting

struct census {
    const gdbg_tensor *tensor;
    double *starts; // the least value of each bin; the first is not looked at
    size_t bin_count;
    uint64_t *counts; // for each worker, of each bin
    double *smallest; // for each worker, magnitude that is not zero
};

static void census_free(struct census *census) {
    free(census->starts);
    free(census->counts);
    free(census->smallest);
}

static size_t find_bin(const struct census *census, double value) {
    size_t first = 0;
    for (size_t left = census->bin_count; left > 1; left -= left / 2)
        first += census->starts[first + left / 2] <= value ? left / 2 : 0;
    return first;
}

static void count_tile(void *context, struct tile tile) {
    const struct census *census = context;
    uint64_t *counts = census->counts + (size_t)tile.worker * census->bin_count;
    double values[BLOCK], smallest = census->smallest[tile.worker];
    for (size_t start = tile.begin; start < tile.end; start += BLOCK) {
        size_t count = MIN(tile.end - start, BLOCK);
        tensor_read_doubles(census->tensor, start, count, values);
        for (size_t i = 0; i < count; i++) {
            if (!isfinite(values[i])) continue;
            counts[find_bin(census, values[i])]++;
            if (values[i] != 0) smallest = MIN(smallest, fabs(values[i]));
        }
    }
    census->smallest[tile.worker] = smallest;
}

// A float32 that prints as 0.7 is a little less, and still belongs in the bin that starts there.
static double start_of(const struct bin *bin, enum dtype dtype) {
    double start = dtype == DT_FLOAT32 && fabs(bin->low) <= FLT_MAX ? (float)bin->low : bin->low;
    bool follows_zero = bin->low > 0 ? start == 0 : bin->low == 0 && bin->high > 0 && bin[-1].low == 0;
    return follows_zero ? DBL_TRUE_MIN : start;
}

static void drop_empty_ends(struct histogram *histogram) {
    struct bin *bins = histogram->bins.items;
    size_t first = 0, end = histogram->bins.count;
    while (first + 1 < end && !bins[first].count) first++;
    while (first + 1 < end && !bins[end - 1].count) end--;
    memmove(bins, bins + first, (end - first) * sizeof *bins);
    histogram->bins.count = end - first;
}

static gdbg_status *fill_bins(struct thread_pool *pool, const gdbg_tensor *tensor, struct histogram *histogram,
                              double *smallest) {
    SCOPED(census) census = {tensor, .bin_count = histogram->bins.count};
    size_t workers = (size_t)thread_pool_size(pool);
    TRY(NEW(census.starts, census.bin_count));
    TRY(NEW(census.counts, workers * census.bin_count));
    TRY(NEW(census.smallest, workers));
    for (size_t i = 1; i < census.bin_count; i++) census.starts[i] = start_of(&histogram->bins.items[i], tensor->dtype);
    for (size_t i = 0; i < workers; i++) census.smallest[i] = INFINITY;
    TRY(parallel_try(pool, tensor->count, parallel_grain(1), count_tile, &census));
    for (size_t i = 0; i < workers * census.bin_count; i++)
        histogram->bins.items[i % census.bin_count].count += census.counts[i];
    for (size_t i = 0; i < workers; i++) *smallest = fmin(*smallest, census.smallest[i]);
    drop_empty_ends(histogram);
    return NULL;
}

// Choosing the bins. Rounding may put the extremes on either side of an end, so there is a spare bin beyond each.

// An end is exactly what its label says.
static double label_end(double value, double step, char label[NUMBER_SIZE]) {
    write_step_label(fmin(fmax(value, -DBL_MAX), DBL_MAX), step, label);
    return strtod(label, NULL);
}

static gdbg_status *add_bin(struct histogram *histogram, double low, double low_step, double high, double high_step) {
    struct bin bin = {0};
    bin.low = label_end(low, low_step, bin.low_label);
    bin.high = label_end(high, high_step, bin.high_label);
    return VEC_PUSH(&histogram->bins, bin);
}

static gdbg_status *add_only_value(struct histogram *histogram, enum dtype dtype) {
    struct bin bin = {histogram->stats.min, histogram->stats.min};
    if (dtype_is_float(dtype))
        number_exact(bin.low, dtype != DT_FLOAT64, bin.low_label);
    else
        snprintf(bin.low_label, sizeof bin.low_label, "%.0f", bin.low);
    return VEC_PUSH(&histogram->bins, bin);
}

static gdbg_status *add_even_bins(struct histogram *histogram, enum dtype dtype, int wanted) {
    double min = histogram->stats.min, max = histogram->stats.max;
    if (min == max) return add_only_value(histogram, dtype);
    bool whole = !dtype_is_float(dtype);
    double finest = fmax(whole ? 1 : DBL_MIN, fmax(fabs(min), fabs(max)) * (dtype == DT_FLOAT32 ? 1e-7 : 1e-15));
    double step = round_step(fmax(max / wanted - min / wanted, finest));
    int64_t first = (int64_t)floor(min / step) - 1, last = (int64_t)floor(max / step) + 1;
    for (int64_t i = first; i <= last; i++)
        TRY(add_bin(histogram, (double)i * step, step, (double)(whole && step == 1 ? i : i + 1) * step, step));
    return NULL;
}

// From one power of ten to another; a sign of 0 stands for zero itself.
static gdbg_status *add_power_bin(struct histogram *histogram, int low_sign, int low, int high_sign, int high) {
    double from = pow(10, MIN(low, DBL_MAX_10_EXP)), to = pow(10, MIN(high, DBL_MAX_10_EXP));
    return add_bin(histogram, low_sign * (low > DBL_MAX_10_EXP ? DBL_MAX : from), from,
                   high_sign * (high > DBL_MAX_10_EXP ? DBL_MAX : to), to);
}

// The power that ends the bins of one sign. They start at `least`, and each spans `stride` powers.
static int power_above(double magnitude, int least, int stride) {
    return least + (MAX((int)floor(log10(magnitude)) - least, 0) / stride + 2) * stride;
}

// The bins next to zero reach it, and take in whatever is too small to have a bin of its own.
static gdbg_status *add_power_bins(struct histogram *histogram, double smallest, int wanted) {
    enum { MOST_POWERS = 48 };
    const struct tensor_stats *stats = &histogram->stats;
    int most = (int)floor(log10(fmax(-stats->min, stats->max)));
    int least = MAX((int)floor(log10(smallest)), MAX(most - MOST_POWERS, DBL_MIN_10_EXP));
    int room = MAX((wanted - 1) / (stats->negative && stats->positive ? 2 : 1), 1);
    int stride = MAX(CEIL_DIV(most - least + 1, room), 1);
    if (stats->negative) {
        for (int power = power_above(-stats->min, least, stride); power > least; power -= stride)
            TRY(add_power_bin(histogram, -1, power, power - stride > least ? -1 : 0, power - stride));
    }
    if (stats->zero) TRY(add_bin(histogram, 0, 1, 0, 1));
    for (int power = least; stats->positive && power < power_above(stats->max, least, stride); power += stride)
        TRY(add_power_bin(histogram, power > least, power, 1, power + stride));
    return NULL;
}

static bool lumps_together(const struct histogram *histogram, double smallest) {
    const struct tensor_stats *stats = &histogram->stats;
    uint64_t near_zero = 0;
    for (const struct bin *bin = histogram->bins.items; bin < histogram->bins.items + histogram->bins.count; bin++)
        near_zero += bin->low <= 0 && bin->high >= 0 ? bin->count : 0;
    return histogram->bins.count > 4 && fmax(-stats->min, stats->max) / 1000 > smallest &&
           (double)near_zero > (double)stats->zero + 0.9 * (double)(stats->negative + stats->positive);
}

gdbg_status *histogram_count(struct thread_pool *pool, const gdbg_tensor *tensor, int wanted, enum scale_choice choice,
                             struct histogram *out) {
    if (!stats_finite_count(&out->stats)) return NULL;
    double smallest = INFINITY;
    TRY(add_even_bins(out, tensor->dtype, wanted));
    TRY(fill_bins(pool, tensor, out, &smallest));
    out->logarithmic =
        isfinite(smallest) && (choice == SCALE_AUTO ? lumps_together(out, smallest) : choice == SCALE_LOG);
    if (!out->logarithmic) return NULL;
    out->bins.count = 0;
    TRY(add_power_bins(out, smallest, wanted));
    return fill_bins(pool, tensor, out, &smallest);
}
