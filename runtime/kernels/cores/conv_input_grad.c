// The gradient of a convolution for its images, also known as a transposed convolution. Each line of the filter turns
// the incoming gradient into a line of each window, which is added where it belongs. A weight therefore reaches only
// the pixels that it touched. A tile owns a band of lines of the result, so tiles never meet.
#include "runtime/blas/product.h"
#include "runtime/kernels/cores/conv_loops.h"

enum {
    BAND_WINDOWS = 192,       // enough to pay for packing a line of the filter
    SCARCE_BAND_WINDOWS = 48, // for fewer planes than this,
    ENOUGH_PLANES = 8,        // which would leave threads idle
    MOST_WINDOWS_AT_ONCE = 256,
    NARROW_LINE = 16, // elements; a line of the filter with fewer leaves vectors empty, so all lines go at once
    NARROW_BAND = 8,  // times the filter's height, since the windows at a band's edge are then computed twice
    MOST_NARROW_WINDOWS = 1024, // at once
    LEAST_DOWN = 4,             // lines, for a column of windows to be worth a call
};

struct spreading {
    const struct conv_task *conv;
    struct multiplier multiplier;
    struct gemm gemm; // gradient * filter' for the first lines of the filter and the first group; `out` is worker 0's
    char *out;
    size_t size;                // of an element
    int64_t band_height, bands; // of each plane
    int64_t lines_at_once;      // of the filter
};

// Some lines of one plane of the filter, for one group, over the lines of one plane of the gradient that reach a band.
struct input_grad_pass {
    int64_t depth_tap, first_tap, gradient_plane;
    size_t group;
    struct interval lines, band;
    char *plane; // of the result
};

// The lines of the gradient that a line of the filter takes into `band`.
static struct interval lines_into(const struct window_axis *height, int64_t tap, struct interval band) {
    return steps_within(window_position(height, 0, tap) - band.begin, height->stride, height->out,
                        band.end - band.begin);
}

// What one line of the filter made of some windows, and where it goes.
struct shares {
    struct interval windows; // of each line
    int64_t lines;
    const char *from;
    char *to; // the line of the result that the first windows reach
};

// Adds a tap at a time, along each line.
static void add_along(const struct spreading *job, struct shares shares) {
    const struct conv_task *conv = job->conv;
    const struct window_axis *height = &conv->windows->axes[AXIS_HEIGHT], *width = height + 1;
    size_t pixel_size = conv->windows->channels * job->size,
           count = (size_t)(shares.windows.end - shares.windows.begin);
    struct row_pairs pairs = {.to_stride = (size_t)width->stride * conv->windows->channels,
                              .from_stride = job->gemm.columns,
                              .columns = conv->group_channels};
    for (int64_t line = 0; line < shares.lines; line++) {
        const char *from = shares.from + (size_t)line * count * pairs.from_stride * job->size;
        char *to = shares.to + (size_t)(line * height->stride * width->in) * pixel_size;
        for (int64_t tap = 0; tap < width->size; tap++, from += conv->group_channels * job->size) {
            int64_t first = window_position(width, shares.windows.begin, tap);
            struct interval inside = steps_within(first, width->stride, (int64_t)count, width->in);
            if (inside.begin >= inside.end) continue;
            pairs.to = to + (size_t)(first + inside.begin * width->stride) * pixel_size;
            pairs.from = from + (size_t)inside.begin * pairs.from_stride * job->size;
            pairs.rows = (size_t)(inside.end - inside.begin);
            job->multiplier.loops->add(&pairs);
        }
    }
}

// Adds all taps at once, down each column of windows.
static void add_down(const struct spreading *job, struct shares shares) {
    const struct windows *windows = job->conv->windows;
    const struct window_axis *height = &windows->axes[AXIS_HEIGHT], *width = height + 1;
    size_t pixel_size = windows->channels * job->size;
    struct row_pairs pairs = {.to_stride = (size_t)(height->stride * width->in) * windows->channels,
                              .from_stride = (size_t)(shares.windows.end - shares.windows.begin) * job->gemm.columns,
                              .rows = (size_t)shares.lines};
    for (int64_t x = shares.windows.begin; x < shares.windows.end; x++, shares.from += job->gemm.columns * job->size) {
        int64_t first = window_position(width, x, 0);
        struct interval taps = window_taps(width, x);
        if (taps.begin >= taps.end) continue;
        pairs.to = shares.to + (size_t)(first + taps.begin) * pixel_size;
        pairs.from = shares.from + (size_t)taps.begin * pixel_size;
        pairs.columns = (size_t)(taps.end - taps.begin) * windows->channels;
        job->multiplier.loops->add(&pairs);
    }
}

// `product` has a row for each of the `windows` in each of the `lines`.
static void add_shares(const struct spreading *job, const struct input_grad_pass *pass, struct interval lines,
                       struct interval windows, const char *product) {
    const struct conv_task *conv = job->conv;
    const struct window_axis *height = &conv->windows->axes[AXIS_HEIGHT], *width = height + 1;
    size_t line_size = (size_t)(windows.end - windows.begin) * job->gemm.columns * job->size;
    char *plane = pass->plane + pass->group * conv->group_channels * job->size;
    bool taps_adjoin = conv->groups == 1 && width->dilation == 1;
    for (int64_t i = 0; i < job->lines_at_once; i++) {
        struct interval inside = lines_into(height, pass->first_tap + i, pass->band);
        int64_t first = MAX(inside.begin, lines.begin), count = MIN(inside.end, lines.end) - first;
        if (count <= 0) continue;
        size_t pixel = (size_t)(window_position(height, first, pass->first_tap + i) * width->in);
        size_t column = (size_t)(i * width->size) * conv->group_channels;
        struct shares shares = {windows, count,
                                product + (size_t)(first - lines.begin) * line_size + column * job->size,
                                plane + pixel * conv->windows->channels * job->size};
        (taps_adjoin && count >= LEAST_DOWN ? add_down : add_along)(job, shares);
    }
}

static void run_pass(const struct spreading *job, int worker, const struct input_grad_pass *pass) {
    const struct conv_task *conv = job->conv;
    const struct window_axis *height = &conv->windows->axes[AXIS_HEIGHT], *width = height + 1;
    size_t first_channel = pass->group * conv->group_out_channels;
    size_t first_tap = (size_t)((pass->depth_tap * height->size + pass->first_tap) * width->size);
    struct gemm gemm = job->gemm;
    gemm.b = matrix_from(gemm.b, first_channel, first_tap * conv->group_channels, job->size);
    gemm.out = (char *)gemm.out + (size_t)worker * gemm.rows * gemm.columns * job->size;
    int64_t most = (int64_t)job->gemm.rows, most_lines = MAX(most / width->out, 1); // whole lines, or part of one
    for (int64_t y = pass->lines.begin; y < pass->lines.end; y += most_lines) {
        for (int64_t x = 0; x < width->out; x += most) {
            struct interval lines = {y, MIN(y + most_lines, pass->lines.end)}, windows = {x, MIN(x + most, width->out)};
            size_t first_window = (size_t)((pass->gradient_plane * height->out + y) * width->out + x);
            gemm.rows = (size_t)((lines.end - y) * (windows.end - x));
            gemm.a = matrix_from(job->gemm.a, first_window, first_channel, job->size);
            multiplier_run(&job->multiplier, worker, &gemm);
            add_shares(job, pass, lines, windows, gemm.out);
        }
    }
}

// Adds to a band all that one plane of the filter spreads from one plane of the gradient.
static void spread_plane(const struct spreading *job, int worker, struct input_grad_pass pass) {
    const struct window_axis *height = &job->conv->windows->axes[AXIS_HEIGHT];
    for (; pass.first_tap < height->size; pass.first_tap += job->lines_at_once) {
        pass.lines.begin = lines_into(height, pass.first_tap + job->lines_at_once - 1, pass.band).begin;
        pass.lines.end = lines_into(height, pass.first_tap, pass.band).end;
        for (pass.group = 0; pass.group < job->conv->groups; pass.group++) run_pass(job, worker, &pass);
    }
}

static void spread_bands(void *context, struct tile tile) {
    const struct spreading *job = context;
    const struct window_axis *depth = &job->conv->windows->axes[AXIS_DEPTH], *height = depth + 1, *width = depth + 2;
    size_t line_size = (size_t)width->in * job->conv->windows->channels * job->size;
    for (int64_t index = (int64_t)tile.begin; index < (int64_t)tile.end; index++) {
        int64_t plane = index / job->bands, top = index % job->bands * job->band_height;
        struct interval band = {top, MIN(top + job->band_height, height->in)};
        char *out = job->out + (size_t)(plane * height->in) * line_size;
        memset(out + (size_t)top * line_size, 0, (size_t)(band.end - top) * line_size);
        for (int64_t tap = 0; tap < depth->size; tap++) {
            struct interval source =
                steps_within(window_position(depth, 0, tap) - plane % depth->in, depth->stride, depth->out, 1);
            if (source.begin >= source.end) continue;
            int64_t gradient_plane = plane / depth->in * depth->out + source.begin;
            spread_plane(job, tile.worker, (struct input_grad_pass){tap, 0, gradient_plane, .band = band, out});
        }
    }
}

static gdbg_status *spread(const struct core_env *env, const struct conv_task *conv, struct gemm gemm) {
    const struct window_axis *depth = &conv->windows->axes[AXIS_DEPTH], *height = depth + 1, *width = depth + 2;
    size_t planes = conv->windows->batch * (size_t)depth->in;
    int64_t lines = CEIL_DIV(planes < ENOUGH_PLANES ? SCARCE_BAND_WINDOWS : BAND_WINDOWS, width->out);
    struct spreading job = {conv, .gemm = gemm, .out = gemm.out, .size = dtype_size(conv->dtype)};
    size_t line_size = (size_t)width->size * conv->group_channels;
    job.lines_at_once = line_size < NARROW_LINE ? height->size : 1;
    if (job.lines_at_once > 1) lines = MAX(lines, NARROW_BAND * height->size);
    job.band_height = lines * height->stride;
    job.bands = CEIL_DIV(height->in, job.band_height);
    int64_t most_windows = job.lines_at_once > 1 ? MOST_NARROW_WINDOWS : MOST_WINDOWS_AT_ONCE;
    job.gemm.rows = (size_t)MIN(MIN(lines, height->out) * width->out, most_windows);
    job.gemm.out_stride = job.gemm.columns = (size_t)job.lines_at_once * line_size;
    int workers = thread_pool_size(env->pool);
    TRY(multiplier_init(&job.multiplier, conv->dtype, &job.gemm, env->pool, env->scratch));
    job.gemm.out = arena_alloc(env->scratch, (size_t)workers * job.gemm.rows, job.gemm.columns * job.size);
    TRY(ALLOCATED(job.gemm.out));
    size_t grain = parallel_grain(job.gemm.rows * conv->filter->count / 16);
    return parallel_try(env->pool, planes * (size_t)job.bands, grain, spread_bands, &job);
}

gdbg_status *conv_input_grad(const struct core_env *env, const struct conv_task *conv) {
    const struct windows *windows = conv->windows;
    struct product product = {
        .dtype = conv->dtype,
        .gemm = {.rows = windows->batch * windows->out_pixels,
                 .columns = conv->group_channels,
                 .depth = conv->group_out_channels,
                 .a = {conv->results->data, windows->out_channels},
                 .b = {conv->filter->data, windows->out_channels, .transposed = true},
                 .out = conv->images->data,
                 .out_stride = windows->channels},
        .count = conv->groups,
        .step = {conv->group_out_channels, conv->group_out_channels, conv->group_channels},
    };
    return windows_are_pixels(windows) ? product_run(&product, env->pool, env->scratch)
                                       : spread(env, conv, product.gemm);
}
