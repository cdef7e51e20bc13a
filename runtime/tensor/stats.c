#include "runtime/tensor/stats.h"

#include "runtime/tensor/convert.h"
#include "runtime/threads/float_mode.h"

#include <float.h>
#include <math.h>

// Elements are measured a block at a time, as floats or doubles, while the block is in the first-level cache.
enum { BLOCK = 2048, LEAST_TILE = 16 * BLOCK, MOST_TILES = 128 };

// What is known of some of the elements.
struct stats_part {
    struct tensor_stats stats; // but for `mean` and `std`
    long double mean, squares; // of the distances from the mean; no double's square overflows a long double
};

static void part_merge(struct stats_part *into, const struct stats_part *from) {
    struct tensor_stats *a = &into->stats;
    const struct tensor_stats *b = &from->stats;
    uint64_t had = stats_finite_count(a), added = stats_finite_count(b);
    stats_add_counts(a, b);
    if (!added) return;
    a->min = had ? MIN(a->min, b->min) : b->min;
    a->max = had ? MAX(a->max, b->max) : b->max;
    long double distance = from->mean - into->mean, share = (long double)added / (long double)(had + added);
    into->mean += distance * share;
    into->squares += from->squares + distance * distance * share * (long double)had;
}

// Turns a float's bits into an integer of the same order, and back. The least and greatest integer vectorise, as
// floats' do not, and show any NaN or infinity.
static inline int32_t ordered32(int32_t bits) { return bits ^ (bits >> 31 & INT32_MAX); }
static inline int64_t ordered64(int64_t bits) { return bits ^ (bits >> 63 & INT64_MAX); }

#define DEFINE_FIND_RANGE(name, real, integer, ordered)                                          \
    static ALWAYS_INLINE void name(const real *values, size_t count, struct tensor_stats *out) { \
        union {                                                                                  \
            real value;                                                                          \
            integer bits;                                                                        \
        } element = {values[0]};                                                                 \
        integer least = ordered(element.bits), most = least, negative = 0, positive = 0;         \
        for (size_t i = 0; i < count; i++) {                                                     \
            integer bits = 0;                                                                    \
            memcpy(&bits, &values[i], sizeof bits);                                              \
            integer order = ordered(bits);                                                       \
            least = MIN(least, order);                                                           \
            most = MAX(most, order);                                                             \
            negative += order < -1; /* which is -0 */                                            \
            positive += order > 0;                                                               \
        }                                                                                        \
        element.bits = ordered(least);                                                           \
        out->min = element.value;                                                                \
        element.bits = ordered(most);                                                            \
        out->max = element.value;                                                                \
        out->negative = (uint64_t)negative;                                                      \
        out->positive = (uint64_t)positive;                                                      \
        out->zero = count - out->negative - out->positive;                                       \
    }
DEFINE_FIND_RANGE(find_float_range, float, int32_t, ordered32)
DEFINE_FIND_RANGE(find_double_range, double, int64_t, ordered64)

static ALWAYS_INLINE double scaled_at(const void *values, bool wide, size_t index, double scale) {
    return wide ? ((const double *)values)[index] * scale : ((const float *)values)[index];
}

// Sums are taken about the first element, which is near enough to the mean that little cancels. `scale`, a power of
// two, keeps the squares of doubles in range.
static ALWAYS_INLINE void find_moments(const void *values, bool wide, size_t count, double scale,
                                       struct stats_part *out) {
    enum { LANES = 16 };
    double origin = scaled_at(values, wide, 0, scale), lane_sums[LANES] = {0}, lane_squares[LANES] = {0};
    size_t at = 0;
    for (; at + LANES <= count; at += LANES) {
#pragma GCC unroll 1
        for (size_t lane = 0; lane < LANES; lane++) {
            double distance = scaled_at(values, wide, at + lane, scale) - origin;
            lane_sums[lane] += distance;
            lane_squares[lane] += distance * distance;
        }
    }
    double sum = 0, squares = 0;
    for (size_t lane = 0; lane < LANES; lane++) {
        double distance = at + lane < count ? scaled_at(values, wide, at + lane, scale) - origin : 0;
        sum += lane_sums[lane] + distance;
        squares += lane_squares[lane] + distance * distance;
    }
    long double offset = (long double)sum / (long double)count, unscale = 1 / scale;
    out->mean = (origin + offset) * unscale;
    out->squares = MAX(squares - offset * sum, 0) * unscale * unscale;
}

// Returns false, with `out` of no use, if an element is not finite.
CPU_CLONES static bool measure_finite(const void *values, bool wide, size_t count, struct stats_part *out) {
    if (wide)
        find_double_range(values, count, &out->stats);
    else
        find_float_range(values, count, &out->stats);
    if (!isfinite(out->stats.min) || !isfinite(out->stats.max)) return false;
    double largest = MAX(-out->stats.min, out->stats.max);
    if (wide)
        find_moments(values, true, count, largest > 0x1p300 ? 0x1p-600 : largest < 0x1p-300 ? 0x1p600 : 1, out);
    else
        find_moments(values, false, count, 1, out);
    return true;
}

static struct stats_part measure_block(const void *values, bool wide, size_t count) {
    struct stats_part part = {0};
    if (measure_finite(values, wide, count, &part)) return part;
    part = (struct stats_part){0};
    double finite[BLOCK];
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        double value = finite[kept] = scaled_at(values, wide, i, 1);
        kept += isfinite(value) != 0;
        part.stats.neg_inf += value == -INFINITY;
        part.stats.pos_inf += value == INFINITY;
    }
    part.stats.nan = count - kept - part.stats.neg_inf - part.stats.pos_inf;
    if (kept) measure_finite(finite, true, kept, &part);
    return part;
}

static double complex_as_real(double real, double imaginary) {
    if (isnan(real) || isnan(imaginary)) return NAN;
    if (isinf(real) || isinf(imaginary)) return isinf(real) ? real : imaginary;
    return fmin(hypot(real, imaginary), DBL_MAX);
}

static struct stats_part measure_elements(const void *elements, enum dtype dtype, size_t count) {
    if (dtype == DT_FLOAT32 || dtype == DT_FLOAT64) return measure_block(elements, dtype == DT_FLOAT64, count);
    union {
        float narrow[BLOCK];
        double wide[2 * BLOCK];
    } block;
    bool wide = dtype_size(dtype) > 2;
    if (dtype_is_complex(dtype)) {
        convert_elements(&block, DT_COMPLEX128, elements, dtype, count);
        for (size_t i = 0; i < count; i++) block.wide[i] = complex_as_real(block.wide[2 * i], block.wide[2 * i + 1]);
    } else {
        convert_elements(&block, wide ? DT_FLOAT64 : DT_FLOAT32, elements, dtype, count);
    }
    return measure_block(&block, wide, count);
}

struct measuring {
    const gdbg_tensor *tensor;
    size_t grain;
    struct stats_part *parts; // one for each tile
};

static void measure_tile(void *context, struct tile tile) {
    const struct measuring *job = context;
    enum dtype dtype = job->tensor->dtype;
    struct stats_part total = {0};
    for (size_t at = tile.begin; at < tile.end; at += BLOCK) {
        const char *elements = (const char *)job->tensor->data + at * dtype_size(dtype);
        struct stats_part part = measure_elements(elements, dtype, MIN(BLOCK, tile.end - at));
        if (at == tile.begin)
            total = part;
        else
            part_merge(&total, &part);
    }
    job->parts[tile.begin / job->grain] = total;
}

void tensor_measure(struct thread_pool *pool, const gdbg_tensor *tensor, struct tensor_stats *out) {
    *out = (struct tensor_stats){0};
    if (!dtype_is_numeric(tensor->dtype)) return;
    // A denormal counts as what it is, whatever the caller's mode.
    uint64_t mode = float_mode_get();
    if (mode & FLOAT_MODE_FLUSH) float_mode_set(mode & ~(uint64_t)FLOAT_MODE_FLUSH);

    struct stats_part parts[MOST_TILES];
    parts[0] = (struct stats_part){0};
    struct measuring job = {tensor, MAX(CEIL_DIV(tensor->count, (size_t)MOST_TILES * BLOCK) * BLOCK, LEAST_TILE),
                            parts};
    parallel_for(pool, tensor->count, job.grain, measure_tile, &job);
    for (size_t i = 1; i * job.grain < tensor->count; i++) part_merge(&parts[0], &parts[i]);

    *out = parts[0].stats;
    uint64_t finite = stats_finite_count(out);
    if (finite) {
        out->mean = (double)parts[0].mean;
        out->std = (double)sqrtl(parts[0].squares / (long double)finite);
    } else {
        out->min = out->max = out->mean = out->std = NAN;
    }
    if (mode & FLOAT_MODE_FLUSH) float_mode_set(mode);
}

// Finiteness

enum { FINITENESS_UNKNOWN, FINITENESS_FINITE, FINITENESS_NOT_FINITE };

// In eight bytes of elements, the bits that are all set in one that is not finite.
static uint64_t telltale_bits(enum dtype dtype) {
    switch (dtype) {
    case DT_FLOAT64:
    case DT_COMPLEX128: return 0x7ff0000000000000;
    case DT_FLOAT32:
    case DT_COMPLEX64: return 0x7f8000007f800000;
    case DT_FLOAT16: return 0x7c007c007c007c00;
    case DT_BFLOAT16: return 0x7f807f807f807f80;
    case DT_FLOAT8_E5M2: return 0x7c7c7c7c7c7c7c7c;
    case DT_FLOAT8_E4M3FN: return 0x7f7f7f7f7f7f7f7f;
    default: return 0;
    }
}

// The one code that is not finite, in a format that has no telltale bits; otherwise 0.
static int lone_nan_code(enum dtype dtype) {
    if (dtype == DT_FLOAT8_E8M0FNU) return 0xff;
    return dtype == DT_FLOAT8_E4M3FNUZ || dtype == DT_FLOAT8_E5M2FNUZ ? 0x80 : 0;
}

// Adding one to a field of telltale bits carries into the sign bit only if they are all set.
CPU_CLONES static bool has_telltale(const char *bytes, size_t size, uint64_t telltale) {
    uint64_t ones = telltale & ~(telltale << 1), signs = telltale << 1 & ~telltale, carries = 0, word = 0;
    size_t whole = size - size % sizeof word;
    for (size_t at = 0; at < whole; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        carries |= (word & telltale) + ones;
    }
    word = 0;
    for (size_t at = whole; at < size; at++) word |= (uint64_t)(uint8_t)bytes[at] << 8 * (at - whole);
    return (carries | ((word & telltale) + ones)) & signs;
}

struct search {
    const char *bytes;
    uint64_t telltale;
    atomic_bool found;
};

static void search_tile(void *context, struct tile tile) {
    struct search *search = context;
    if (!search->found && has_telltale(search->bytes + tile.begin, tile.end - tile.begin, search->telltale))
        search->found = true;
}

bool tensor_is_finite(struct thread_pool *pool, gdbg_tensor *tensor) {
    enum { TILE_BYTES = 32 * 1024 };
    unsigned char known = atomic_load_explicit(&tensor->finiteness, memory_order_relaxed);
    if (known != FINITENESS_UNKNOWN) return known == FINITENESS_FINITE;
    struct search search = {tensor->data, telltale_bits(tensor->dtype), false};
    if (search.telltale) parallel_for(pool, tensor_size(tensor), TILE_BYTES, search_tile, &search);
    int nan_code = lone_nan_code(tensor->dtype);
    if (nan_code && tensor->count) search.found = memchr(tensor->data, nan_code, tensor->count) != NULL;
    atomic_store_explicit(&tensor->finiteness, search.found ? FINITENESS_NOT_FINITE : FINITENESS_FINITE,
                          memory_order_relaxed);
    return !search.found;
}

void tensor_note_finite(gdbg_tensor *tensor) {
    atomic_store_explicit(&tensor->finiteness, FINITENESS_FINITE, memory_order_relaxed);
}
