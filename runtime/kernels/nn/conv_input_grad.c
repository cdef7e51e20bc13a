// The gradient of a convolution for its images, also known as a transposed convolution. Each line of the filter turns
// the incoming gradient into a line of each window, which is added where it belongs. A weight therefore reaches only
// the pixels that it touched. A tile owns a band of lines of the result, so tiles never meet.
#include "runtime/blas/product.h"
#include "runtime/kernels/nn/conv.h"

enum {
    BAND_WINDOWS = 192,       // enough to pay for packing a line of the filter
    SCARCE_BAND_WINDOWS = 48, // for fewer planes than this,
    ENOUGH_PLANES = 8,        // which would leave threads idle
    MOST_WINDOWS_AT_ONCE = 256,
    NARROW_LINE = 16, // elements; a line of the filter with fewer leaves vectors empty, so all lines go at once
    NARROW_BAND = 8,  // times the filter's height, since the windows at a band's edge are then computed twice
};

struct spreading {
    const struct conv *conv;
    struct multiplier multiplier;
    struct gemm gemm; // gradient * filter' for the first lines of the filter and the first group; `out` is worker 0's
    char *out;
    size_t size;                // of an element
    int64_t band_height, bands; // of each plane
    int64_t lines_at_once;      // of the filter
};

// Some lines of one plane of the filter, for one group, over the lines of one plane of the gradient that reach a band.
struct pass {
    int64_t depth_tap, first_tap, gradient_plane;
    size_t group;
    struct interval lines, band;
    char *plane; // of the result
};

// Adds what the filter's line made of `windows`, which are of one line, a tap at a time.
static void add_taps(const struct spreading *job, char *line, struct interval windows, const char *from) {
    const struct conv *conv = job->conv;
    const struct window_axis *width = &conv->windows.axes[AXIS_WIDTH];
    struct row_pairs pairs = {.to_stride = (size_t)width->stride * conv->windows.channels,
                              .from_stride = job->gemm.columns,
                              .columns = conv->group_channels};
    for (int64_t tap = 0; tap < width->size; tap++, from += conv->group_channels * job->size) {
        int64_t first = window_position(width, windows.begin, tap);
        struct interval inside = steps_within(first, width->stride, windows.end - windows.begin, width->in);
        if (inside.begin >= inside.end) continue;
        pairs.to = line + (size_t)(first + inside.begin * width->stride) * conv->windows.channels * job->size;
        pairs.from = from + (size_t)inside.begin * pairs.from_stride * job->size;
        pairs.rows = (size_t)(inside.end - inside.begin);
        job->multiplier.loops->add(&pairs);
    }
}

static void add_lines(const struct spreading *job, const struct pass *pass, int64_t line, struct interval windows,
                      const char *from) {
    const struct conv *conv = job->conv;
    const struct window_axis *height = &conv->windows.axes[AXIS_HEIGHT], *width = height + 1;
    for (int64_t i = 0; i < job->lines_at_once; i++, from += (size_t)width->size * conv->group_channels * job->size) {
        int64_t y = window_position(height, line, pass->first_tap + i);
        if (y < pass->band.begin || y >= pass->band.end) continue;
        size_t first = (size_t)(y * width->in) * conv->windows.channels + pass->group * conv->group_channels;
        add_taps(job, pass->plane + first * job->size, windows, from);
    }
}

static void run_pass(const struct spreading *job, int worker, const struct pass *pass) {
    const struct conv *conv = job->conv;
    const struct window_axis *height = &conv->windows.axes[AXIS_HEIGHT], *width = height + 1;
    size_t first_channel = pass->group * conv->group_out_channels, row_size = job->gemm.columns * job->size;
    size_t first_tap = (size_t)((pass->depth_tap * height->size + pass->first_tap) * width->size);
    struct gemm gemm = job->gemm;
    gemm.b = matrix_from(gemm.b, first_channel, first_tap * conv->group_channels, job->size);
    gemm.out = (char *)gemm.out + (size_t)worker * gemm.rows * row_size;
    for (int64_t at = pass->lines.begin * width->out, end = pass->lines.end * width->out; at < end;) {
        gemm.rows = MIN((size_t)(end - at), job->gemm.rows);
        size_t first_window = (size_t)(pass->gradient_plane * height->out * width->out + at);
        gemm.a = matrix_from(job->gemm.a, first_window, first_channel, job->size);
        multiplier_run(&job->multiplier, worker, &gemm);
        for (int64_t row = 0, count = 0; row < (int64_t)gemm.rows; row += count, at += count) {
            int64_t first = at % width->out;
            count = MIN((int64_t)gemm.rows - row, width->out - first);
            add_lines(job, pass, at / width->out, (struct interval){first, first + count},
                      (const char *)gemm.out + (size_t)row * row_size);
        }
    }
}

// The lines of the gradient that a line of the filter takes into `band`.
static struct interval lines_into(const struct window_axis *height, int64_t tap, struct interval band) {
    return steps_within(window_position(height, 0, tap) - band.begin, height->stride, height->out,
                        band.end - band.begin);
}

// Adds to a band all that one plane of the filter spreads from one plane of the gradient.
static void spread_plane(const struct spreading *job, int worker, struct pass pass) {
    const struct window_axis *height = &job->conv->windows.axes[AXIS_HEIGHT];
    for (; pass.first_tap < height->size; pass.first_tap += job->lines_at_once) {
        pass.lines.begin = lines_into(height, pass.first_tap + job->lines_at_once - 1, pass.band).begin;
        pass.lines.end = lines_into(height, pass.first_tap, pass.band).end;
        for (pass.group = 0; pass.group < job->conv->groups; pass.group++) run_pass(job, worker, &pass);
    }
}

static void spread_bands(void *context, struct tile tile) {
    const struct spreading *job = context;
    const struct window_axis *depth = &job->conv->windows.axes[AXIS_DEPTH], *height = depth + 1, *width = depth + 2;
    size_t line_size = (size_t)width->in * job->conv->windows.channels * job->size;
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
            spread_plane(job, tile.worker, (struct pass){tap, 0, gradient_plane, .band = band, out});
        }
    }
}

static gdbg_status *spread(struct kernel_call *call, const struct conv *conv, struct gemm gemm) {
    const struct window_axis *depth = &conv->windows.axes[AXIS_DEPTH], *height = depth + 1, *width = depth + 2;
    size_t planes = conv->windows.batch * (size_t)depth->in;
    int64_t lines = CEIL_DIV(planes < ENOUGH_PLANES ? SCARCE_BAND_WINDOWS : BAND_WINDOWS, width->out);
    struct spreading job = {conv, .gemm = gemm, .out = gemm.out, .size = dtype_size(call->def->dtype)};
    size_t line_size = (size_t)width->size * conv->group_channels;
    job.lines_at_once = line_size < NARROW_LINE ? height->size : 1;
    if (job.lines_at_once > 1) lines = MAX(lines, NARROW_BAND * height->size);
    job.band_height = lines * height->stride;
    job.bands = CEIL_DIV(height->in, job.band_height);
    job.gemm.rows = (size_t)MIN(MIN(lines, height->out) * width->out, MOST_WINDOWS_AT_ONCE);
    job.gemm.out_stride = job.gemm.columns = (size_t)job.lines_at_once * line_size;
    int workers = thread_pool_size(call->pool);
    TRY(multiplier_init(&job.multiplier, call->def->dtype, &job.gemm, workers, call->scratch));
    job.gemm.out = arena_alloc(call->scratch, (size_t)workers * job.gemm.rows, job.gemm.columns * job.size);
    TRY(ALLOCATED(job.gemm.out));
    size_t grain = parallel_grain(job.gemm.rows * call->in[CONV_FILTER]->count / 16);
    parallel_for(call->pool, planes * (size_t)job.bands, grain, spread_bands, &job);
    return NULL;
}

gdbg_status *conv_input_grad(struct kernel_call *call, const struct conv *conv) {
    const struct windows *windows = &conv->windows;
    struct product product = {
        .dtype = call->def->dtype,
        .gemm = {.rows = windows->batch * windows->out_pixels,
                 .columns = conv->group_channels,
                 .depth = conv->group_out_channels,
                 .a = {call->in[CONV_GRADIENT]->data, windows->out_channels},
                 .b = {call->in[CONV_FILTER]->data, windows->out_channels, .transposed = true},
                 .out = call->out[0]->data,
                 .out_stride = windows->channels},
        .count = conv->groups,
        .step = {conv->group_out_channels, conv->group_out_channels, conv->group_channels},
    };
    return conv_is_pointwise(conv) ? product_run(&product, call->pool, call->scratch)
                                   : spread(call, conv, product.gemm);
}
