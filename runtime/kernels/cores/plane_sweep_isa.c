// Depthwise convolution and pooling, which make each plane of the result from one plane of the images. A tile lists the
// pieces of its vectors once, and then takes its planes a few at a time.
#include "runtime/kernels/cores/plane_reader.h"

#include <float.h>
#include <math.h>

enum {
    PLANES = LANES / 2, // at once
    MOST_VECTORS = 64,  // of a tile,
    MOST_PIECES = 1280, // so that its pieces stay in the first-level cache
    TILE_WORK = 16384,  // in taps of vectors, some 10 microseconds' worth
    WEIGH = POOL_KINDS, // in place of a kind of pooling
};

struct plane_sweep_job {
    struct plane_reader reader;
    int kind;
    const float *images;
    float *results;
    size_t planes, copies; // of the result, and how many of them each plane of the images makes

    const float *filter, *bias;
    size_t channel_step, tap_step; // through the filter
    float start;                   // of a pooling
    bool counts_padding;

    size_t tile_vectors, tile_planes, tiles_across;
    struct piece *pieces; // for each worker
    float *numbers;       // likewise: the weights of PLANES planes, tap by tap, or the divisors of an average
    size_t piece_room, number_room;
};

struct plane_set {
    const float *in[PLANES];
    float *out[PLANES];
    float starts[PLANES];
};

// Past the last plane, that one is done again.
static void take_planes(const struct plane_sweep_job *job, size_t first, size_t end, struct plane_set *set,
                        float *weights) {
    const struct windows *windows = job->reader.windows;
    size_t plane = first, channel = first % windows->out_channels;
    for (size_t i = 0; i < PLANES; i++) {
        set->in[i] = job->images + (job->copies == 1 ? plane : plane / job->copies) * windows->in_pixels;
        set->out[i] = job->results + plane * windows->out_pixels;
        set->starts[i] = job->bias ? job->bias[channel] : job->start;
        for (size_t tap = 0; job->filter && tap < job->reader.taps; tap++)
            weights[tap * PLANES + i] = job->filter[channel * job->channel_step + tap * job->tap_step];
        if (plane + 1 == end) continue;
        plane++;
        channel = channel + 1 == windows->out_channels ? 0 : channel + 1;
    }
}

// `kind` and `stride` are constants, here and below.
static ALWAYS_INLINE const struct piece *weigh_tap(lanes sums[PLANES], const struct plane_set *set,
                                                   const struct piece *piece, const float *weights, int64_t stride) {
    lanes values[PLANES];
    for (size_t i = 0; i < PLANES; i++) values[i] = load_piece(set->in[i], *piece, stride);
    while (piece++->more) {
        for (size_t i = 0; i < PLANES; i++) values[i] = merge_lanes(values[i], load_piece(set->in[i], *piece, stride));
    }
    for (size_t i = 0; i < PLANES; i++) sums[i] = multiply_add(values[i], repeated(weights[i]), sums[i]);
    return piece;
}

static ALWAYS_INLINE lanes pool_lanes(int kind, lanes kept, lanes values, uint32_t present) {
    switch (kind) {
    case POOL_AVERAGE: return kept + values;
    case POOL_MAX: return choose_lanes(present, keep_nans(values, greater_or(values, kept)), kept);
    case POOL_MAX_TO_LAST: return choose_lanes(present, greater_or(kept, values), kept);
    default: return choose_lanes(present, greater_or(values, kept), kept);
    }
}

static ALWAYS_INLINE const struct piece *pool_tap(lanes kept[PLANES], const struct plane_set *set,
                                                  const struct piece *piece, int kind, int64_t stride) {
    do {
        for (size_t i = 0; i < PLANES; i++)
            kept[i] = pool_lanes(kind, kept[i], load_piece(set->in[i], *piece, stride), piece->lanes);
    } while (piece++->more);
    return piece;
}

// The pixels from `begin` to `end` of a set of planes.
struct sweep_band {
    struct plane_set set;
    size_t begin, end, taps;
    const struct piece *pieces;
    const float *numbers;
};

static ALWAYS_INLINE void sweep_vectors(const struct sweep_band *band, int kind, int64_t stride) {
    const struct plane_set set = band->set;
    const struct piece *piece = band->pieces;
    const float *numbers = band->numbers;
    for (size_t begin = band->begin, at = begin, end = band->end, taps = band->taps; at < end; at += LANES) {
        lanes kept[PLANES];
        for (size_t i = 0; i < PLANES; i++) kept[i] = repeated(set.starts[i]);
        for (size_t tap = 0; tap < taps; tap++) {
            piece = kind == WEIGH ? weigh_tap(kept, &set, piece, numbers + tap * PLANES, stride)
                                  : pool_tap(kept, &set, piece, kind, stride);
        }
        for (size_t i = 0; kind == POOL_AVERAGE && i < PLANES; i++)
            kept[i] /= load_some(numbers + at - begin, end - at);
        for (size_t i = 0; i < PLANES; i++) store_some(set.out[i] + at, kept[i], end - at);
    }
}

static ALWAYS_INLINE void sweep_by_stride(const struct sweep_band *band, int kind, int64_t stride) {
    if (stride == 1)
        sweep_vectors(band, kind, 1);
    else
        sweep_vectors(band, kind, 2);
}

static void sweep_band(const struct sweep_band *band, int kind, int64_t stride) {
    switch (kind) {
    case WEIGH: sweep_by_stride(band, WEIGH, stride); break;
    case POOL_AVERAGE: sweep_by_stride(band, POOL_AVERAGE, stride); break;
    case POOL_MAX: sweep_by_stride(band, POOL_MAX, stride); break;
    case POOL_MAX_TO_LAST: sweep_by_stride(band, POOL_MAX_TO_LAST, stride); break;
    default: sweep_by_stride(band, POOL_MAX_OF_NUMBERS, stride); break;
    }
}

static int64_t counted_taps(const struct plane_sweep_job *job, int axis, int64_t at) {
    const struct windows *windows = job->reader.windows;
    if (job->counts_padding) return window_padded_taps(&windows->axes[axis], windows->after[axis], at);
    struct interval taps = window_taps(&windows->axes[axis], at);
    return taps.end - taps.begin;
}

static float *add_divisors(const struct plane_sweep_job *job, const struct stretch *stretch, float *next) {
    int64_t lines = counted_taps(job, AXIS_DEPTH, stretch->z) * counted_taps(job, AXIS_HEIGHT, stretch->y);
    for (int64_t x = stretch->begin; x < stretch->end; x++) *next++ = (float)(lines * counted_taps(job, AXIS_WIDTH, x));
    return next;
}

static void list_band(const struct plane_sweep_job *job, const struct sweep_band *band, struct piece *pieces,
                      float *divisors) {
    const struct windows *windows = job->reader.windows;
    struct window_cursor at = window_cursor_at(windows, band->begin);
    for (size_t vector = band->begin / LANES; vector * LANES < band->end; vector++) {
        struct stretch stretches[LANES];
        size_t count = find_stretches(windows, vector, &at, stretches);
        pieces = list_pieces(&job->reader, stretches, count, pieces);
        for (size_t i = 0; job->kind == POOL_AVERAGE && i < count; i++)
            divisors = add_divisors(job, &stretches[i], divisors);
    }
}

static void sweep_tiles(void *context, struct tile tile) {
    const struct plane_sweep_job *job = context;
    const struct windows *windows = job->reader.windows;
    struct piece *pieces = job->pieces + (size_t)tile.worker * job->piece_room;
    float *numbers = job->numbers + (size_t)tile.worker * job->number_room;
    for (size_t index = tile.begin; index < tile.end; index++) {
        size_t begin = index % job->tiles_across * job->tile_vectors * LANES;
        struct sweep_band band = {.begin = begin,
                                  MIN(begin + job->tile_vectors * LANES, windows->out_pixels),
                                  job->reader.taps,
                                  pieces,
                                  numbers};
        list_band(job, &band, pieces, numbers);
        size_t plane = index / job->tiles_across * job->tile_planes, end = MIN(plane + job->tile_planes, job->planes);
        for (; plane < end; plane += PLANES) {
            take_planes(job, plane, end, &band.set, numbers);
            sweep_band(&band, job->kind, windows->axes[AXIS_WIDTH].stride);
        }
    }
}

static gdbg_status *sweep(const struct core_env *env, const struct windows *windows, struct plane_sweep_job *job) {
    enum { LEAST_PLANES = 64, GAP = 64 }; // enough to pay for the list; and so that workers share no cache line
    struct plane_reader *reader = &job->reader;
    TRY(plane_reader_init(reader, env, windows));
    job->planes = windows->batch * windows->out_channels;
    job->copies = windows->out_channels / windows->channels;
    job->tiles_across = CEIL_DIV(reader->vectors, MAX(MIN(MOST_PIECES / reader->most_pieces, MOST_VECTORS), 1));
    job->tile_vectors = CEIL_DIV(reader->vectors, job->tiles_across);
    size_t planes = MAX(TILE_WORK / (job->tile_vectors * reader->taps), LEAST_PLANES);
    size_t tiles_down = CEIL_DIV(job->planes, planes);
    job->tile_planes = CEIL_DIV(job->planes, tiles_down * PLANES) * PLANES;
    job->piece_room = job->tile_vectors * reader->most_pieces + GAP;
    job->number_room = MAX(reader->taps * PLANES, job->tile_vectors * LANES) + GAP;
    size_t workers = (size_t)thread_pool_size(env->pool);
    TRY(SCRATCH(env, job->pieces, workers * job->piece_room));
    TRY(SCRATCH(env, job->numbers, workers * job->number_room));
    parallel_for(env->pool, CEIL_DIV(job->planes, job->tile_planes) * job->tiles_across, 1, sweep_tiles, job);
    return NULL;
}

gdbg_status *FOR_ISA(planes_weigh)(const struct core_env *env, const struct conv *conv) {
    size_t channels = conv->windows.out_channels;
    bool is_hwio = conv->filter_order == FILTER_HWIO;
    struct plane_sweep_job job = {.kind = WEIGH,
                                  conv->images->data,
                                  conv->results->data,
                                  .filter = conv->filter->data,
                                  .bias = conv->bias ? conv->bias->data : NULL,
                                  .channel_step = is_hwio ? 1 : conv->filter->count / channels,
                                  .tap_step = is_hwio ? channels : 1};
    return sweep(env, &conv->windows, &job);
}

gdbg_status *FOR_ISA(planes_pool)(const struct core_env *env, const struct pooling *pooling) {
    struct plane_sweep_job job = {.kind = pooling->kind,
                                  pooling->images->data,
                                  pooling->results->data,
                                  .start = pooling->kind == POOL_AVERAGE ? 0 : -INFINITY,
                                  .counts_padding = pooling->counts_padding};
    if (pooling->kind == POOL_MAX_OF_NUMBERS) job.start = pooling->lowest < 0 ? (float)pooling->lowest : -FLT_MAX;
    return sweep(env, &pooling->windows, &job);
}
