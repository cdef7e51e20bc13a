// Convolutions as matrix products. The windows are the rows of a matrix, which is read in place through tables
// of offsets. Padding is real zeros, so that an infinite weight over it gives NaN as in TensorFlow.
#include "runtime/kernels/nn/conv.h"

#include "runtime/blas/product.h"
#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/nn/tables.h"

static gdbg_status *compute_channels_last(struct kernel_call *call, const void *geometry) {
    const struct conv *conv = geometry;
    const struct windows *windows = &conv->windows;
    const struct shape *shape = &windows->out_shape;
    if (call->def->variant & CONV_INPUT_GRAD) shape = &windows->in_shape;
    if (call->def->variant & CONV_FILTER_GRAD) shape = &conv->filter_shape;
    bool empty = !windows->batch || !windows->in_pixels || !windows->out_pixels || !windows->channels ||
                 !windows->out_channels || !conv->taps;
    if (empty) return kernel_output_zeros(call, 0, shape);
    TRY(kernel_output(call, 0, shape));
    if (call->device) return launch_conv(call, conv);
    return ((conv_fn *)call->def->loop)(call, conv);
}

gdbg_status *conv_compute(struct kernel_call *call) {
    const struct window_attrs *attrs = call->params;
    struct conv conv;
    TRY(conv_shapes(call, &conv));
    struct images images = {attrs->channels_first, 1U << CONV_IMAGES, 1};
    if (call->def->variant & CONV_INPUT_GRAD) images.inputs = 1U << CONV_GRADIENT;
    if (call->def->variant & CONV_FILTER_GRAD) {
        images.inputs |= 1U << CONV_GRADIENT;
        images.outputs = 0;
    }
    return layout_compute(call, images, compute_channels_last, &conv);
}

// Images with as much padding as the windows reach.
struct canvas {
    const struct windows *windows;
    int64_t sizes[SPATIAL_AXES];
    size_t pixel_size; // in bytes
    const char *images;
    gdbg_tensor *padded; // NULL if the images will do as they are
};

static void canvas_free(struct canvas *canvas) { tensor_release(canvas->padded); }

static void pad_lines(void *context, struct tile tile) {
    const struct canvas *canvas = context;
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

static gdbg_status *canvas_init(struct canvas *canvas, struct kernel_call *call, const struct windows *windows) {
    const gdbg_tensor *images = call->in[CONV_IMAGES];
    *canvas = (struct canvas){windows, {0}, windows->channels * dtype_size(images->dtype), images->data};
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
    parallel_for(call->pool, lines, parallel_grain(canvas->padded->count / lines / 2), pad_lines, canvas);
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
static gdbg_status *index_windows(const struct canvas *canvas, const struct conv *conv, struct arena *arena,
                                  struct matrix *out) {
    const struct windows *windows = &conv->windows;
    size_t *corners = arena_alloc(arena, windows->batch * windows->out_pixels, sizeof *corners);
    size_t *taps = arena_alloc(arena, conv->taps * conv->group_channels, sizeof *taps);
    if (!corners || !taps) return status_no_memory();
    size_t corner_count = 1, tap_count = 1, step = windows->channels;
    corners[0] = taps[0] = 0;
    repeat_offsets(taps, &tap_count, conv->group_channels, 1);
    for (int i = SPATIAL_AXES - 1; i >= 0; step *= (size_t)canvas->sizes[i--]) {
        const struct window_axis *axis = &windows->axes[i];
        repeat_offsets(corners, &corner_count, (size_t)axis->out, (size_t)axis->stride * step);
        repeat_offsets(taps, &tap_count, (size_t)axis->size, (size_t)axis->dilation * step);
    }
    repeat_offsets(corners, &corner_count, windows->batch, step);
    *out = (struct matrix){canvas->padded ? canvas->padded->data : canvas->images, .row_offsets = corners, taps};
    return NULL;
}

// The result is windows * filter, and the filter's gradient is windows' * gradient; each group is a product of its own.
static gdbg_status *multiply_windows(struct kernel_call *call, const struct conv *conv) {
    const struct windows *windows = &conv->windows;
    bool for_filter = call->def->variant & CONV_FILTER_GRAD;
    size_t window_count = windows->batch * windows->out_pixels, window_size = conv->taps * conv->group_channels;
    SCOPED(canvas) canvas = {0};
    struct matrix matrix = {call->in[CONV_IMAGES]->data, windows->channels};
    if (!conv_is_pointwise(conv)) {
        TRY(canvas_init(&canvas, call, windows));
        TRY(index_windows(&canvas, conv, call->scratch, &matrix));
    }
    struct product product = {
        .dtype = call->def->dtype,
        .gemm = {.rows = for_filter ? window_size : window_count,
                 .columns = conv->group_out_channels,
                 .depth = for_filter ? window_count : window_size,
                 .a = for_filter ? matrix_transposed(matrix) : matrix,
                 .b = {call->in[for_filter ? CONV_GRADIENT : CONV_FILTER]->data, windows->out_channels},
                 .out = call->out[0]->data,
                 .out_stride = windows->out_channels},
        .count = conv->groups,
        .step = {conv->group_channels, conv->group_out_channels, conv->group_out_channels},
    };
    return product_run(&product, call->pool, call->scratch);
}

#define FLOAT_ROWS(op, function, form) \
    CONV_ROW(op, DT_FLOAT32, function, form), CONV_ROW(op, DT_FLOAT64, function, form)

const struct kernel_def conv_kernels[] = {
    FLOAT_ROWS("Conv2D", multiply_windows, 0),
    CONV_ROW("Conv2D", DT_INT32, multiply_windows, 0),
    FLOAT_ROWS("Conv2DBackpropFilter", multiply_windows, CONV_FILTER_GRAD),
    FLOAT_ROWS("Conv2DBackpropFilterV2", multiply_windows, CONV_FILTER_GRAD | CONV_SHAPE_OF_TENSOR),
    FLOAT_ROWS("Conv2DBackpropInput", conv_input_grad, CONV_INPUT_GRAD),
    CONV_ROW("Conv2DBackpropInput", DT_INT32, conv_input_grad, CONV_INPUT_GRAD),
    FLOAT_ROWS("Conv2DBackpropInputV2", conv_input_grad, CONV_INPUT_GRAD | CONV_SHAPE_OF_TENSOR),
    FLOAT_ROWS("Conv3D", multiply_windows, CONV_3D),
    FLOAT_ROWS("Conv3DBackpropFilter", multiply_windows, CONV_3D | CONV_FILTER_GRAD | CONV_SHAPE_OF_TENSOR),
    FLOAT_ROWS("Conv3DBackpropFilterV2", multiply_windows, CONV_3D | CONV_FILTER_GRAD),
    FLOAT_ROWS("Conv3DBackpropInput", conv_input_grad, CONV_3D | CONV_INPUT_GRAD | CONV_SHAPE_OF_TENSOR),
    FLOAT_ROWS("Conv3DBackpropInputV2", conv_input_grad, CONV_3D | CONV_INPUT_GRAD),
    {0},
};
