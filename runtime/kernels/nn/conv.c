// Convolutions as matrix products. The windows are the rows of a matrix, which is gathered a small block at a time;
// padding is gathered as zeros, so that an infinite weight over it gives NaN as in TensorFlow.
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

// Sizes in bytes.
struct gatherer {
    const struct windows *windows;
    int64_t element_size, tap_size, pixel_size; // a tap has the channels of one group
};

// Copies bytes `part` of one line of a window, whose first tap is at position `x` of `line`.
static inline void gather_taps(const struct gatherer *gatherer, char *to, const char *line, int64_t x,
                               struct interval part) {
    const struct window_axis *axis = &gatherer->windows->axes[AXIS_WIDTH];
    int64_t tap_size = gatherer->tap_size, tap_step = axis->dilation * gatherer->pixel_size;
    struct interval taps = steps_within(x, axis->dilation, axis->size, axis->in);
    int64_t begin = MAX(part.begin, taps.begin * tap_size), end = MIN(part.end, taps.end * tap_size);
    if (end - begin < part.end - part.begin) memset(to, 0, (size_t)(part.end - part.begin));
    if (begin >= end) return;
    if (axis->size == 1 || (axis->dilation == 1 && tap_size == gatherer->pixel_size)) {
        memcpy(to + (begin - part.begin), line + (x * gatherer->pixel_size + begin), (size_t)(end - begin));
        return;
    }
    for (int64_t tap = begin / tap_size; begin < end; begin = ++tap * tap_size) {
        const char *from = line + (x * gatherer->pixel_size + tap * tap_step + begin - tap * tap_size);
        memcpy(to + (begin - part.begin), from, (size_t)(MIN(end, (tap + 1) * tap_size) - begin));
    }
}

// The line of the images that a line of the window at `cursor` lies on; NULL in the padding.
static const char *window_line(const struct gatherer *gatherer, const char *images, const struct window_cursor *cursor,
                               int64_t depth_tap, int64_t height_tap) {
    const struct window_axis *depth = &gatherer->windows->axes[AXIS_DEPTH], *height = depth + 1, *width = depth + 2;
    int64_t z = window_position(depth, cursor->at[AXIS_DEPTH], depth_tap);
    int64_t y = window_position(height, cursor->at[AXIS_HEIGHT], height_tap);
    if (!window_is_inside(depth, z) || !window_is_inside(height, y)) return NULL;
    return images + (((int64_t)cursor->image * depth->in + z) * height->in + y) * width->in * gatherer->pixel_size;
}

static void gather_windows(const struct matrix *matrix, struct matrix_block block, void *buffer) {
    const struct gatherer gatherer = *(const struct gatherer *)matrix->source;
    const struct window_axis *height = &gatherer.windows->axes[AXIS_HEIGHT], *width = height + 1;
    int64_t line_size = width->size * gatherer.tap_size, row_size = (int64_t)block.columns * gatherer.element_size;
    int64_t begin = (int64_t)block.column * gatherer.element_size, end = begin + row_size;
    struct window_cursor first = window_cursor_at(gatherer.windows, block.row);
    for (int64_t index = begin / line_size; index * line_size < end; index++) {
        int64_t start = index * line_size, depth_tap = index / height->size, height_tap = index % height->size;
        struct interval part = {MAX(begin - start, 0), MIN(end - start, line_size)};
        char *to = (char *)buffer + (start + part.begin - begin);
        struct window_cursor cursor = first;
        for (int64_t left = (int64_t)block.rows, count = 0; left > 0; left -= count) {
            count = MIN(left, width->out - cursor.at[AXIS_WIDTH]);
            const char *line = window_line(&gatherer, matrix->data, &cursor, depth_tap, height_tap);
            for (int64_t i = 0; i < count; i++, to += row_size) {
                if (line)
                    gather_taps(&gatherer, to, line, window_position(width, cursor.at[AXIS_WIDTH] + i, 0), part);
                else
                    memset(to, 0, (size_t)(part.end - part.begin));
            }
            window_cursor_advance(gatherer.windows, &cursor, count);
        }
    }
}

// The result is windows * filter, and the filter's gradient is windows' * gradient; each group is a product of its own.
static gdbg_status *multiply_windows(struct kernel_call *call, const struct conv *conv) {
    const struct windows *windows = &conv->windows;
    bool for_filter = call->def->variant & CONV_FILTER_GRAD;
    size_t size = dtype_size(call->def->dtype);
    size_t window_count = windows->batch * windows->out_pixels, window_size = conv->taps * conv->group_channels;
    struct gatherer gatherer = {windows, (int64_t)size, (int64_t)(conv->group_channels * size),
                                (int64_t)(windows->channels * size)};
    struct product product = {
        .dtype = call->def->dtype,
        .gemm = {.rows = for_filter ? window_size : window_count,
                 .columns = conv->group_out_channels,
                 .depth = for_filter ? window_count : window_size,
                 .a = {call->in[CONV_IMAGES]->data, windows->channels, .transposed = for_filter,
                       .gather = conv_is_pointwise(conv) ? NULL : gather_windows, .source = &gatherer},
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
