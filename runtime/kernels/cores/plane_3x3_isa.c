// The commonest depthwise convolution. A vector of windows moves down its plane and keeps the lines that it will need
// again, so each result takes a third of the loads. The terms are added in the order of plane_sweep_isa.c.
#include "runtime/kernels/cores/plane_reader.h"

enum {
    SIDE = 3,
    BAND_SIZE = 4096,   // pixels of the images, few enough for the first-level cache
    LEAST_BAND = 8,     // lines of the result
    LEAST_AHEAD = 1024, // pixels of the images, to what is fetched ahead
};

struct descent {
    const struct conv *conv;
    size_t channel_step, tap_step; // through the filter
    struct piece *pieces;          // for each vector of a line, its taps along the width
    size_t vectors, band_lines, bands, planes_ahead;
};

// What the taps along the width see of one line.
struct plane_line {
    lanes taps[SIDE];
};

// One vector of each line of a band.
struct plane_column {
    const float *in;
    float *out;
    struct window_axis height;
    size_t in_step, out_step, count;
    struct piece pieces[SIDE];
    struct interval lines;
    size_t in_ahead, out_ahead; // to a later plane, which another core may have in its cache
    const struct epilogue *epilogue;
};

// `stride` is a constant, here and below.
static ALWAYS_INLINE struct plane_line load_line(const struct plane_column *column, int64_t y, int64_t stride) {
    if ((uint64_t)y >= (uint64_t)column->height.in) return (struct plane_line){0};
    const float *from = column->in + (size_t)y * column->in_step;
    for (int64_t i = 0; i < stride; i++)
        __builtin_prefetch(from + column->pieces[1].offset + column->in_ahead + i * LANES, 0, 2);
    return (struct plane_line){{load_piece(from, column->pieces[0], stride),
                                load_piece(from, column->pieces[1], stride),
                                load_piece(from, column->pieces[2], stride)}};
}

static ALWAYS_INLINE lanes add_line(lanes sum, struct plane_line line, struct plane_line weights) {
    for (size_t i = 0; i < SIDE; i++) sum = multiply_add(line.taps[i], weights.taps[i], sum);
    return sum;
}

static ALWAYS_INLINE void descend(const struct plane_column *column, const struct plane_line weights[SIDE], lanes bias,
                                  int64_t stride) {
    int64_t y = column->lines.begin * stride - column->height.before;
    const struct epilogue *epilogue = column->epilogue;
    lanes low = repeated(epilogue ? epilogue->low : 0), high = repeated(epilogue ? epilogue->high : 0);
    // The sums of this window's line and, with a stride of 1, of the next one's, as far as they have come.
    lanes sum = add_line(bias, load_line(column, y, stride), weights[0]), next = bias;
    if (stride == 1) {
        struct plane_line middle = load_line(column, y + 1, stride);
        sum = add_line(sum, middle, weights[1]);
        next = add_line(bias, middle, weights[0]);
    }
    for (int64_t at = column->lines.begin; at < column->lines.end; at++, y += stride) {
        if (stride == 2) sum = add_line(sum, load_line(column, y + 1, stride), weights[1]);
        struct plane_line bottom = load_line(column, y + 2, stride);
        lanes result = add_line(sum, bottom, weights[2]);
        float *to = column->out + (size_t)at * column->out_step;
        __builtin_prefetch(to + column->out_ahead, 1);
        store_some(to, epilogue ? bounded(result, low, high) : result, column->count);
        if (stride == 1) sum = add_line(next, bottom, weights[1]);
        *(stride == 1 ? &next : &sum) = add_line(bias, bottom, weights[0]);
    }
}

static ALWAYS_INLINE void weigh_band(const struct descent *job, size_t plane, size_t band, int64_t stride) {
    const struct conv *conv = job->conv;
    const struct windows *windows = &conv->windows;
    const struct window_axis *height = &windows->axes[AXIS_HEIGHT], *width = height + 1;
    size_t channel = plane % windows->out_channels, source = plane / (windows->out_channels / windows->channels);
    const float *filter = (const float *)conv->filter->data + channel * job->channel_step;
    struct plane_line weights[SIDE];
    for (size_t y = 0; y < SIDE; y++) {
        for (size_t x = 0; x < SIDE; x++) weights[y].taps[x] = repeated(filter[(y * SIDE + x) * job->tap_step]);
    }
    lanes bias = repeated(conv->bias ? ((const float *)conv->bias->data)[channel] : 0);
    int64_t top = (int64_t)(band * job->band_lines);
    for (size_t i = 0; i < job->vectors; i++) {
        const struct piece *pieces = job->pieces + i * SIDE;
        const struct plane_column column = {
            (const float *)conv->images->data + source * windows->in_pixels,
            (float *)conv->results->data + plane * windows->out_pixels + i * LANES,
            *height,
            (size_t)width->in,
            (size_t)width->out,
            (size_t)width->out - i * LANES,
            {pieces[0], pieces[1], pieces[2]},
            {top, MIN(top + (int64_t)job->band_lines, height->out)},
            job->planes_ahead * windows->in_pixels,
            job->planes_ahead * windows->out_pixels,
            conv->epilogue,
        };
        descend(&column, weights, bias, stride);
    }
}

static void weigh_bands(void *context, struct tile tile) {
    const struct descent *job = context;
    for (size_t index = tile.begin; index < tile.end; index++) {
        if (job->conv->windows.axes[AXIS_WIDTH].stride == 1)
            weigh_band(job, index / job->bands, index % job->bands, 1);
        else
            weigh_band(job, index / job->bands, index % job->bands, 2);
    }
}

gdbg_status *FOR_ISA(planes_weigh_3x3)(const struct core_env *env, const struct conv *conv) {
    const struct windows *windows = &conv->windows;
    const struct window_axis *height = &windows->axes[AXIS_HEIGHT], *width = height + 1;
    bool is_hwio = conv->filter_order == FILTER_HWIO;
    struct descent job = {conv, is_hwio ? 1 : SIDE * SIDE, is_hwio ? windows->out_channels : 1,
                          .vectors = (size_t)CEIL_DIV(width->out, LANES)};
    struct plane_reader reader;
    TRY(plane_reader_init(&reader, env, windows));
    TRY(SCRATCH(env, job.pieces, job.vectors * SIDE));
    for (int64_t x = 0; x < width->out; x += LANES) {
        struct stretch stretch = {.begin = x, .end = MIN(x + LANES, width->out), .origin = x};
        add_pieces(&reader, &stretch, &(int64_t){0}, 1, job.pieces + x / LANES * SIDE);
    }
    job.band_lines = (size_t)MIN(MAX(BAND_SIZE / (width->in * height->stride), LEAST_BAND), height->out);
    job.planes_ahead = CEIL_DIV(LEAST_AHEAD, windows->in_pixels);
    job.bands = CEIL_DIV((size_t)height->out, job.band_lines);
    parallel_for(env->pool, windows->batch * windows->out_channels * job.bands,
                 parallel_grain(job.band_lines * job.vectors * LANES), weigh_bands, &job);
    return NULL;
}
