// DeformConv: samples each image where the shifted taps land, and multiplies the samples by the weights.
#include "runtime/blas/product.h"
#include "runtime/elements/elem.h"
#include "runtime/kernels/cores/addend.h"
#include "runtime/kernels/onnx/nn/conv.h"

#include <inttypes.h>

// For one image. Each offset group has a row for each tap.
struct deformation {
    const struct windows *windows;
    const elem *image, *offsets, *mask; // the mask may be NULL
    elem *samples;                      // [channels, taps, pixels]
    size_t taps, channels;              // the latter of an offset group
};

// The pixels inside the image around a point, for interpolating.
struct corners {
    int count;
    size_t pixels[1 << SPATIAL_AXES];
    elem weights[1 << SPATIAL_AXES];
};

// Splits each corner along one more axis. A position that is NaN gives a weight that is.
static void split_corners(struct corners *corners, elem position, int64_t size) {
    struct corners split = {0};
    bool lost = isnan(position) && size > 0;
    if (lost || (position > -1 && position < (elem)size)) {
        int64_t lower = lost ? 0 : (int64_t)MATH(floor)(position);
        for (int64_t pixel = MAX(lower, 0); pixel <= MIN(lower + 1, size - 1); pixel++) {
            for (int i = 0; i < corners->count; i++, split.count++) {
                split.pixels[split.count] = corners->pixels[i] * (size_t)size + (size_t)pixel;
                split.weights[split.count] = corners->weights[i] * (1 - MATH(fabs)(position - (elem)pixel));
            }
        }
    }
    *corners = split;
}

static struct corners corners_of(const struct deformation *task, size_t row, size_t pixel) {
    const struct windows *windows = task->windows;
    size_t pixels = windows->out_pixels, spatial_axes = (size_t)windows->in_shape.rank - 2;
    const struct window_axis *axes = windows->axes;
    struct shape tap = shape_coordinates(SHAPE(axes[0].size, axes[1].size, axes[2].size), row % task->taps);
    struct window_cursor cursor = window_cursor_at(windows, pixel);
    struct corners corners = {1, {0}, {task->mask ? task->mask[row * pixels + pixel] : 1}};
    const elem *offset = task->offsets + row * spatial_axes * pixels + pixel;
    for (size_t i = SPATIAL_AXES - spatial_axes, at = 0; i < SPATIAL_AXES; i++, at += pixels)
        split_corners(&corners, (elem)window_position(&axes[i], cursor.at[i], tap.dims[i]) + offset[at], axes[i].in);
    return corners;
}

static void sample_rows(void *context, struct tile tile) {
    enum { STRIP = 64 };
    const struct deformation *task = context;
    size_t pixels = task->windows->out_pixels;
    struct corners strip[STRIP];
    for (size_t row = tile.begin; row < tile.end; row++) {
        for (size_t at = 0; at < pixels; at += STRIP) {
            size_t count = MIN(pixels - at, STRIP), first = row / task->taps * task->channels;
            for (size_t i = 0; i < count; i++) strip[i] = corners_of(task, row, at + i);
            for (size_t channel = first; channel < first + task->channels; channel++) {
                const elem *plane = task->image + channel * task->windows->in_pixels;
                elem *samples = task->samples + (channel * task->taps + row % task->taps) * pixels + at;
                for (size_t i = 0; i < count; i++) {
                    elem sum = 0;
                    for (int j = 0; j < strip[i].count; j++) sum += strip[i].weights[j] * plane[strip[i].pixels[j]];
                    samples[i] = sum;
                }
            }
        }
    }
}

static gdbg_status *check_offsets(const struct kernel_call *call, const struct windows *windows, int64_t groups,
                                  size_t taps) {
    if (groups < 1 || groups > MAX((int64_t)windows->channels, 1) || windows->channels % (size_t)groups)
        return INVALID("offset_group is %" PRId64 ", which does not divide %zu channels", groups, windows->channels);
    struct shape shape = windows->out_shape;
    shape.dims[1] = groups * (int64_t)taps;
    if (onnx_input(call, 4)) TRY(kernel_expect_shape(call, onnx_input_index(call, 4), &shape));
    shape.dims[1] *= shape.rank - 2;
    return kernel_expect_shape(call, 2, &shape);
}

static gdbg_status *deform_conv_compute(struct kernel_call *call) {
    const gdbg_tensor *mask = onnx_input(call, 4);
    struct conv conv;
    TRY(onnx_conv_describe(call->params, call->in[0], call->in[1], onnx_input(call, 3), &conv));
    const struct windows *windows = &conv.windows;
    int64_t offset_groups = attr_int(call->node, "offset_group");
    size_t taps = shape_span(&conv.filter->shape, 2, conv.filter->shape.rank), pixels = windows->out_pixels;
    TRY(check_offsets(call, windows, offset_groups, taps));
    TRY(kernel_output(call, 0, &windows->out_shape));
    if (call->out[0]->count == 0) return NULL;

    AUTO(gdbg_tensor) samples = NULL;
    TRY(tensor_new(ELEM_DTYPE, SHAPE((int64_t)windows->channels, (int64_t)taps, (int64_t)pixels), &samples));
    struct deformation task = {windows, .samples = samples->data, taps, windows->channels / (size_t)offset_groups};
    size_t filters = windows->out_channels / conv.groups, depth = windows->channels / conv.groups * taps;
    struct product product = {
        ELEM_DTYPE,
        {filters, pixels, depth, {conv.filter->data, depth}, {samples->data, pixels}, NULL, pixels},
        conv.groups,
        .step = {filters * depth, depth * pixels, filters * pixels}};
    for (size_t image = 0; image < windows->batch; image++) {
        task.image = tensor_element(conv.images, image * windows->channels * windows->in_pixels);
        task.offsets = tensor_element(call->in[2], call->in[2]->count / windows->batch * image);
        task.mask = mask ? tensor_element(mask, mask->count / windows->batch * image) : NULL;
        parallel_for(call->pool, (size_t)offset_groups * taps, parallel_grain(8 * task.channels * pixels), sample_rows,
                     &task);
        product.gemm.out = tensor_element(call->out[0], image * windows->out_channels * pixels);
        TRY(product_run(&product, call->pool, call->scratch));
    }
    struct shape channels = {windows->out_shape.rank - 1, {(int64_t)windows->out_channels, 1, 1, 1}};
    return conv.bias ? addend_run(CORE_ENV(call), &(struct addend){call->out[0], conv.bias, &channels, 1, 1}) : NULL;
}

const struct kernel_def TYPED(onnx_deform_conv_kernels)[] = {
    {"DeformConv", ELEM_DTYPE, deform_conv_compute, onnx_conv_prepare, ALL_OPSETS},
    {0},
};
