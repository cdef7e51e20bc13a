// Convolutions as matrix products. The windows are the rows of a matrix, which is read in place through tables of
// offsets.
#include "runtime/blas/product.h"
#include "runtime/kernels/cores/conv_loops.h"

// Images with as much padding as the windows reach.
struct conv_canvas {
    const struct windows *windows;
    int64_t sizes[SPATIAL_AXES];
    size_t pixel_size; // in bytes
    const char *images;
    gdbg_tensor *padded; // NULL if the images will do as they are
};

static void conv_canvas_free(struct conv_canvas *canvas) { tensor_release(canvas->padded); }

static void pad_lines(void *context, struct tile tile) {
    const struct conv_canvas *canvas = context;
    const struct window_axis *depth = &canvas->windows->axes[AXIS_DEPTH], *height = depth + 1, *width = depth + 2;
    size_t line_size = (size_t)canvas->sizes[AXIS_WIDTH] * canvas->pixel_size;
    size_t before = (size_t)width->before * canvas->pixel_size, inside = (size_t)width->in * canvas->pixel_size;
    for (int64_t line = (int64_t)tile.begin; line < (int64_t)tile.end; line++) {
        int64_t plane = line / canvas->sizes[AXIS_HEIGHT], image = plane / canvas->sizes[AXIS_DEPTH];
        int64_t y = line % canvas->sizes[AXIS_HEIGHT] - height->before;
        int64_t z = plane % canvas->sizes[AXIS_DEPTH] - depth->before;
        char *to = (char *)canvas->padded->data + (size_t)line * line_size;
        if (!window_is_inside(depth, z) || !window_is_inside(height, y)) {
            memset(to, 0, line_size);
            continue;
        }
        memset(to, 0, before);
        memcpy(to + before, canvas->images + (size_t)((image * depth->in + z) * height->in + y) * inside, inside);
        memset(to + before + inside, 0, line_size - before - inside);
    }
}

static gdbg_status *canvas_init(struct conv_canvas *canvas, const struct core_env *env, const struct conv_task *conv) {
    const struct windows *windows = conv->windows;
    const gdbg_tensor *images = conv->images;
    *canvas = (struct conv_canvas){windows, {0}, windows->channels * dtype_size(images->dtype), images->data};
    struct shape shape = {.rank = SPATIAL_AXES + 2, .dims = {(int64_t)windows->batch}};
    shape.dims[SPATIAL_AXES + 1] = (int64_t)windows->channels;
    bool padded = false;
    for (int i = 0; i < SPATIAL_AXES; i++) {
        const struct window_axis *axis = &windows->axes[i];
        int64_t reach = window_position(axis, axis->out - 1, axis->size - 1) + 1;
        shape.dims[i + 1] = canvas->sizes[i] = axis->before + MAX(reach, axis->in);
        padded |= canvas->sizes[i] > axis->in;
    }
    if (!padded) return NULL;
    TRY(tensor_new(images->dtype, &shape, &canvas->padded));
    size_t lines = shape_span(&shape, 0, SPATIAL_AXES);
    parallel_for(env->pool, lines, parallel_grain(canvas->padded->count / lines / 2), pad_lines, canvas);
    return NULL;
}

// Makes the `*count` offsets into `times` copies of them, each `step` further on.
static void repeat_offsets(size_t *offsets, size_t *count, size_t times, size_t step) {
    for (size_t i = 1; i < times; i++) {
        for (size_t j = 0; j < *count; j++) offsets[i * *count + j] = offsets[j] + i * step;
    }
    *count *= times;
}

// The matrix with a row for each window of the first group.
static gdbg_status *index_windows(const struct conv_canvas *canvas, const struct conv_task *conv, struct arena *arena,
                                  struct matrix *out) {
    const struct windows *windows = conv->windows;
    size_t *corners = arena_alloc(arena, windows->batch * windows->out_pixels, sizeof *corners);
    size_t *taps = arena_alloc(arena, conv->taps * conv->group_channels, sizeof *taps);
    if (!corners || !taps) return status_no_memory();
    size_t corner_count = 1, tap_count = 1, step = windows->channels;
    corners[0] = taps[0] = 0;
    if (conv->filter_order == FILTER_HWIO) repeat_offsets(taps, &tap_count, conv->group_channels, 1);
    for (int i = SPATIAL_AXES - 1; i >= 0; step *= (size_t)canvas->sizes[i--]) {
        const struct window_axis *axis = &windows->axes[i];
        repeat_offsets(corners, &corner_count, (size_t)axis->out, (size_t)axis->stride * step);
        repeat_offsets(taps, &tap_count, (size_t)axis->size, (size_t)axis->dilation * step);
    }
    if (conv->filter_order == FILTER_OIHW) repeat_offsets(taps, &tap_count, conv->group_channels, 1);
    repeat_offsets(corners, &corner_count, windows->batch, step);
    *out = (struct matrix){canvas->padded ? canvas->padded->data : canvas->images, .row_offsets = corners, taps};
    return NULL;
}

// The result is windows * filter, and the filter's gradient is windows' * gradient; each group is a product of its own.
gdbg_status *conv_multiply_windows(const struct core_env *env, const struct conv_task *conv) {
    const struct windows *windows = conv->windows;
    bool for_filter = conv->goal == GOAL_FILTER;
    size_t window_count = windows->batch * windows->out_pixels, window_size = conv->taps * conv->group_channels;
    SCOPED(conv_canvas) canvas = {0};
    struct matrix matrix = {conv->images->data, windows->channels};
    if (!windows_are_pixels(windows)) {
        TRY(canvas_init(&canvas, env, conv));
        TRY(index_windows(&canvas, conv, env->scratch, &matrix));
    }
    struct product product = {
        .dtype = conv->dtype,
        .gemm = {.rows = for_filter ? window_size : window_count,
                 .columns = conv->group_out_channels,
                 .depth = for_filter ? window_count : window_size,
                 .a = for_filter ? matrix_transposed(matrix) : matrix,
                 .b = {(for_filter ? conv->results : conv->filter)->data, windows->out_channels},
                 .out = (for_filter ? conv->filter : conv->results)->data,
                 .out_stride = windows->out_channels},
        .count = conv->groups,
        .step = {conv->group_channels, conv->group_out_channels, conv->group_out_channels},
    };
    if (conv->filter_order == FILTER_OIHW) {
        product.gemm.b = (struct matrix){conv->filter->data, window_size, .transposed = true};
        product.step.b *= window_size;
    }
    return product_run(&product, env->pool, env->scratch);
}
