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
};

struct spreading {
    const struct conv *conv;
    struct multiplier multiplier;
    struct gemm gemm; // gradient * filter' for the first line of the filter and the first group; `out` is worker 0's
    char *out;
    size_t size;                // of an element
    int64_t band_height, bands; // of each plane
};

// One line of the filter, for one group, over windows that follow each other in the gradient.
struct pass {
    size_t filter_line, group;
    size_t first_window, window_count; // from the start of a line
    char *line;                        // of the result, where the first window lies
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

static void run_pass(const struct spreading *job, int worker, struct pass pass) {
    const struct conv *conv = job->conv;
    const struct window_axis *height = &conv->windows.axes[AXIS_HEIGHT], *width = height + 1;
    size_t first_channel = pass.group * conv->group_out_channels, row_size = job->gemm.columns * job->size;
    size_t line_step = (size_t)(height->stride * width->in) * conv->windows.channels * job->size;
    size_t offset = pass.group * conv->group_channels * job->size;
    struct gemm gemm = job->gemm;
    gemm.b = matrix_from(gemm.b, first_channel, pass.filter_line * gemm.columns, job->size);
    gemm.out = (char *)gemm.out + (size_t)worker * gemm.rows * row_size;
    int64_t window = 0;
    for (size_t done = 0; done < pass.window_count; done += gemm.rows) {
        gemm.rows = MIN(pass.window_count - done, job->gemm.rows);
        gemm.a = matrix_from(job->gemm.a, pass.first_window + done, first_channel, job->size);
        multiplier_run(&job->multiplier, worker, &gemm);
        for (size_t row = 0; row < gemm.rows;) {
            struct interval windows = {window, MIN(window + (int64_t)(gemm.rows - row), width->out)};
            add_taps(job, pass.line + offset, windows, (const char *)gemm.out + row * row_size);
            row += (size_t)(windows.end - window);
            window = windows.end;
            if (window < width->out) continue;
            window = 0;
            offset += line_step;
        }
    }
}

// Adds to lines `band` of `plane` all that one plane of the filter spreads from one plane of the gradient.
static void spread_plane(const struct spreading *job, int worker, char *plane, struct interval band, int64_t depth_tap,
                         int64_t gradient_plane) {
    const struct windows *windows = &job->conv->windows;
    const struct window_axis *height = &windows->axes[AXIS_HEIGHT], *width = height + 1;
    for (int64_t tap = 0; tap < height->size; tap++) {
        struct interval lines = steps_within(window_position(height, 0, tap) - band.begin, height->stride, height->out,
                                             band.end - band.begin);
        if (lines.begin >= lines.end) continue;
        size_t first_pixel = (size_t)(window_position(height, lines.begin, tap) * width->in);
        struct pass pass = {
            .filter_line = (size_t)(depth_tap * height->size + tap),
            .first_window = (size_t)((gradient_plane * height->out + lines.begin) * width->out),
            .window_count = (size_t)((lines.end - lines.begin) * width->out),
        };
        pass.line = plane + first_pixel * windows->channels * job->size;
        for (; pass.group < job->conv->groups; pass.group++) run_pass(job, worker, pass);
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
            if (source.begin < source.end)
                spread_plane(job, tile.worker, out, band, tap, plane / depth->in * depth->out + source.begin);
        }
    }
}

static gdbg_status *spread(struct kernel_call *call, const struct conv *conv, struct gemm gemm) {
    const struct window_axis *depth = &conv->windows.axes[AXIS_DEPTH], *height = depth + 1, *width = depth + 2;
    size_t planes = conv->windows.batch * (size_t)depth->in;
    int64_t lines = CEIL_DIV(planes < ENOUGH_PLANES ? SCARCE_BAND_WINDOWS : BAND_WINDOWS, width->out);
    struct spreading job = {conv, .gemm = gemm, .out = gemm.out, .size = dtype_size(call->def->dtype)};
    job.band_height = lines * height->stride;
    job.bands = CEIL_DIV(height->in, job.band_height);
    job.gemm.rows = (size_t)MIN(MIN(lines, height->out) * width->out, MOST_WINDOWS_AT_ONCE);
    job.gemm.out_stride = job.gemm.columns = (size_t)width->size * conv->group_channels;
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
