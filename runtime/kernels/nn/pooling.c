// TensorFlow's pooling ops and their gradients.
#include "runtime/kernels/cores/pooling.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/kernel.h"
#include "runtime/kernels/nn/window_attrs.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>

#define UNIMPLEMENTED(...) status_new(GDBG_UNIMPLEMENTED, __VA_ARGS__)

// A row's `variant`: a set of these.
enum {
    POOLING_3D = 1,
    POOLING_GRAD = 2,
    POOLING_AVERAGE = 4,       // its gradient takes the images' shape in place of the images and the result
    POOLING_WINDOW_INPUTS = 8, // ksize and strides are the last inputs
    POOLING_ARGMAX = 16,
    POOLING_SECOND = 32, // the gradient of a gradient, which takes one of the shape of the images
};

struct pooling_params {
    struct window_plan plan;
    struct window_axis_list sizes, strides;
    bool index_has_batch; // an argmax counts from the first image, not from its own
    double lowest;        // the node's dtype's lowest finite value, if that is a 16-bit float; otherwise 0
};

static gdbg_status *pooling_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct pooling_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    TRY(window_plan_read(&params->plan, node, setup->def->variant & POOLING_3D ? 5 : 4));
    params->index_has_batch = attr_bool(node, "include_batch_in_index");
    if (attr_type(node, "T") == DT_FLOAT16) params->lowest = -0x1.ffcp15;
    if (attr_type(node, "T") == DT_BFLOAT16) params->lowest = -0x1.fep127;
    enum dtype index = attr_type(node, "Targmax");
    if (setup->def->variant & POOLING_ARGMAX && index != DT_INT32 && index != DT_INT64)
        return INVALID("Targmax must be int32 or int64, not %s", dtype_name(index));
    if (node_attr(node, "TInput") && attr_type(node, "TInput") != attr_type(node, "T"))
        return INVALID("TInput must be the same as T, not %s", dtype_name(attr_type(node, "TInput")));
    if (setup->def->variant & POOLING_WINDOW_INPUTS) return NULL;
    TRY(axis_list_attr(&params->plan, node, "ksize", &params->sizes));
    return axis_list_attr(&params->plan, node, "strides", &params->strides);
}

static gdbg_status *axis_list_input(const struct kernel_call *call, const struct window_plan *plan, int input,
                                    struct window_axis_list *out) {
    const int64_t *values = NULL;
    TRY(kernel_ints(call, input, &values));
    return axis_list_from(plan, kernel_input_name(call, input), values, call->in[input]->count, out);
}

static gdbg_status *check_window(const struct pooling_params *params) {
    if (params->sizes.batch != 1 || params->strides.batch != 1) {
        return UNIMPLEMENTED("ksize and strides must be 1 for the batch, not %" PRId64 " and %" PRId64,
                             params->sizes.batch, params->strides.batch);
    }
    for (const struct window_request *axis = params->plan.axes; axis < params->plan.axes + SPATIAL_AXES; axis++) {
        int64_t padding = MAX(axis->before, axis->after);
        if (padding >= axis->size) {
            return INVALID("a padding of %" PRId64 " must be less than the window's size, %" PRId64, padding,
                           axis->size);
        }
    }
    return NULL;
}

// TensorFlow's three kinds of maximum differ over NaN.
static enum pool_kind kind_of(int variant) {
    if (variant & POOLING_AVERAGE) return POOL_AVERAGE;
    if (variant & POOLING_3D) return POOL_MAX_TO_LAST;
    return variant & (POOLING_GRAD | POOLING_ARGMAX) ? POOL_MAX_FROM_FIRST : POOL_MAX_OF_NUMBERS;
}

// TensorFlow takes only windows that share out the channels of single pixels, and then ignores the spatial strides.
// The channel axis becomes a width, and whatever lies inside it the channels.
static gdbg_status *place_across_channels(const struct pooling_params *params, struct pooling *pooling,
                                          struct shape *out_shape) {
    int64_t size = params->sizes.channel, channels = (int64_t)pooling->windows.channels;
    if (pooling->kind != POOL_MAX_OF_NUMBERS)
        return UNIMPLEMENTED("ksize must be 1 for the channels, not %" PRId64, size);
    if (params->sizes.spatial[AXIS_HEIGHT] != 1 || params->sizes.spatial[AXIS_WIDTH] != 1)
        return UNIMPLEMENTED("a window of %" PRId64 " channels must have a height and width of 1", size);
    if (params->strides.channel != size || channels % size != 0) {
        return UNIMPLEMENTED("a window of %" PRId64 " channels must equal its stride (%" PRId64
                             ") and divide the images' %" PRId64,
                             size, params->strides.channel, channels);
    }
    int axis = window_plan_channel_axis(&params->plan);
    pooling->kind = POOL_MAX_FROM_FIRST;
    *out_shape = pooling->windows.in_shape;
    out_shape->dims[axis] /= size;
    struct window_plan plan = window_plan_of(3, false);
    plan.axes[AXIS_WIDTH] = (struct window_request){size, size, 1};
    int64_t outer = (int64_t)shape_span(out_shape, 0, axis), inner = (int64_t)shape_span(out_shape, axis + 1, 4);
    return windows_place(&plan, SHAPE(outer, channels, inner), inner, &pooling->windows);
}

static gdbg_status *images_shape(const struct kernel_call *call, int rank, struct shape *out) {
    int variant = call->def->variant;
    if (!(variant & POOLING_AVERAGE && variant & POOLING_GRAD)) {
        *out = call->in[0]->shape;
        return kernel_expect_rank(call, 0, rank);
    }
    TRY(kernel_expect_shape(call, 0, SHAPE(rank)));
    return kernel_shape(call, 0, out);
}

// Checks the inputs, and describes all but the operands. Gives the shape of the results.
static gdbg_status *describe(const struct kernel_call *call, struct pooling *pooling, struct shape *out_shape) {
    struct pooling_params params = *(const struct pooling_params *)call->params;
    int variant = call->def->variant;
    if (variant & POOLING_WINDOW_INPUTS) {
        TRY(axis_list_input(call, &params.plan, call->in_count - 2, &params.sizes));
        TRY(axis_list_input(call, &params.plan, call->in_count - 1, &params.strides));
    }
    window_plan_set(&params.plan, &params.sizes, &params.strides, NULL);
    TRY(check_window(&params));
    *pooling =
        (struct pooling){kind_of(variant), .lowest = params.lowest, .argmax_within_image = !params.index_has_batch};
    struct shape images;
    TRY(images_shape(call, params.plan.rank, &images));
    TRY(windows_place(&params.plan, &images, images.dims[window_plan_channel_axis(&params.plan)], &pooling->windows));
    *out_shape = pooling->windows.out_shape;
    if (params.sizes.channel != 1) TRY(place_across_channels(&params, pooling, out_shape));
    if (pooling->windows.in_pixels > UINT32_MAX)
        return INVALID("images of shape %s are too large", SHAPE_TEXT(&images));
    int result_inputs = !(variant & POOLING_GRAD) ? 0 : variant & (POOLING_AVERAGE | POOLING_SECOND) ? 1 : 2;
    for (int i = 1; i <= result_inputs; i++) TRY(kernel_expect_shape(call, i, out_shape));
    return NULL;
}

static gdbg_status *forward_compute(struct kernel_call *call) {
    struct pooling pooling;
    struct shape shape;
    TRY(describe(call, &pooling, &shape));
    TRY(kernel_output(call, 0, &shape));
    pooling.images = call->in[0];
    pooling.results = call->out[0];
    bool has_argmax = call->def->variant & POOLING_ARGMAX;
    if (has_argmax) TRY(SCRATCH(call, pooling.argmax, pooling.results->count));
    TRY(pooling_run(CORE_ENV(call), &pooling));
    return has_argmax ? kernel_output_ints(call, 1, &shape, pooling.argmax) : NULL;
}

static gdbg_status *gradient_compute(struct kernel_call *call) {
    struct pooling pooling;
    struct shape shape;
    TRY(describe(call, &pooling, &shape));
    TRY(kernel_output(call, 0, &pooling.windows.in_shape));
    if (pooling.kind == POOL_AVERAGE) return pooling_gradient(CORE_ENV(call), &pooling, call->in[1], call->out[0]);
    // MaxPool3DGrad gives these a type attribute of their own, so they are not widened along with the gradient.
    AUTO(gdbg_tensor) images = NULL;
    AUTO(gdbg_tensor) results = NULL;
    TRY(tensor_convert(call->in[0], call->def->dtype, &images));
    TRY(tensor_convert(call->in[1], call->def->dtype, &results));
    pooling.images = images;
    pooling.results = results;
    return pooling_gradient(CORE_ENV(call), &pooling, call->in[2], call->out[0]);
}

// to[indices[i]] += from[i].
typedef void scatter_fn(void *to, const void *from, const int64_t *indices, size_t count);
// NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type
#define DEFINE_SCATTER(name, type)                                                              \
    static void name(void *to, const void *from, const int64_t *indices, size_t count) {        \
        for (size_t i = 0; i < count; i++) ((type *)to)[indices[i]] += ((const type *)from)[i]; \
    }
// NOLINTEND(bugprone-macro-parentheses)
DEFINE_SCATTER(scatter_f32, float)
DEFINE_SCATTER(scatter_f64, double)
DEFINE_SCATTER(scatter_i32, int32_t)
DEFINE_SCATTER(scatter_i64, int64_t)

static gdbg_status *scatter_compute(struct kernel_call *call) {
    static scatter_fn *const loops[DT_COUNT] = {[DT_FLOAT32] = scatter_f32,
                                                [DT_FLOAT64] = scatter_f64,
                                                [DT_INT32] = scatter_i32,
                                                [DT_INT64] = scatter_i64,
                                                [DT_UINT64] = scatter_i64};
    struct pooling pooling;
    struct shape shape;
    TRY(describe(call, &pooling, &shape));
    const int64_t *indices = NULL;
    TRY(kernel_ints(call, 2, &indices));
    TRY(kernel_output_zeros(call, 0, &pooling.windows.in_shape));
    const gdbg_tensor *gradient = call->in[1], *out = call->out[0];
    if (gradient->count == 0) return NULL;
    size_t parts = pooling.argmax_within_image ? pooling.windows.batch : 1;
    size_t count = gradient->count / parts, limit = out->count / parts;
    for (size_t i = 0; i < gradient->count; i++) {
        if (indices[i] < 0 || (size_t)indices[i] >= limit)
            return INVALID("argmax has the index %" PRId64 ", which is not in [0, %zu)", indices[i], limit);
    }
    for (size_t part = 0; part < parts; part++) {
        loops[out->dtype](tensor_element(out, part * limit), tensor_element(gradient, part * count),
                          indices + part * count, count);
    }
    return NULL;
}

// The element of the images that is the first in a window to equal its result, or SIZE_MAX.
static size_t find_result(const struct kernel_call *call, const struct windows *windows, size_t result) {
    const struct window_axis *axes = windows->axes;
    bool planes = windows->channels_first;
    size_t channel = (planes ? result / windows->out_pixels : result) % windows->channels;
    struct window_cursor cursor = window_cursor_at(windows, planes ? result : result / windows->channels);
    size_t origin =
        planes ? cursor.image * windows->in_pixels : cursor.image * windows->in_pixels * windows->channels + channel;
    struct interval taps[SPATIAL_AXES];
    int64_t count = 1;
    for (int i = 0; i < SPATIAL_AXES; i++) {
        taps[i] = window_taps(&axes[i], cursor.at[i]);
        count *= MAX(taps[i].end - taps[i].begin, 0);
    }
    for (int64_t tap = 0; tap < count; tap++) {
        int64_t pixel = 0;
        for (int64_t i = 0, inner = count; i < SPATIAL_AXES; i++) {
            int64_t size = taps[i].end - taps[i].begin;
            inner /= size;
            pixel = pixel * axes[i].in + window_position(&axes[i], cursor.at[i], taps[i].begin + tap / inner % size);
        }
        size_t at = origin + (size_t)pixel * (planes ? 1 : windows->channels);
        if (tensor_double_at(call->in[0], at) == tensor_double_at(call->in[1], result)) return at;
    }
    return SIZE_MAX;
}

static gdbg_status *second_gradient_compute(struct kernel_call *call) {
    struct pooling pooling;
    struct shape shape;
    TRY(describe(call, &pooling, &shape));
    TRY(kernel_expect_same_shape(call, 0, 2));
    TRY(kernel_output_zeros(call, 0, &shape));
    const gdbg_tensor *out = call->out[0];
    for (size_t i = 0; i < out->count; i++) {
        size_t at = find_result(call, &pooling.windows, i);
        if (at != SIZE_MAX) memcpy(tensor_element(out, i), tensor_element(call->in[2], at), dtype_size(out->dtype));
    }
    return NULL;
}

#define ROW(op, dtype, compute, ...) \
    { op, dtype, compute, pooling_prepare, .variant = __VA_ARGS__ }
#define FLOAT_ROWS(op, ...) ROW(op, DT_FLOAT32, __VA_ARGS__), ROW(op, DT_FLOAT64, __VA_ARGS__)
#define REAL_ROWS(op, ...)                                                                       \
    FLOAT_ROWS(op, __VA_ARGS__), ROW(op, DT_INT32, __VA_ARGS__), ROW(op, DT_INT64, __VA_ARGS__), \
        ROW(op, DT_UINT64, __VA_ARGS__)

const struct kernel_def pooling_kernels[] = {
    REAL_ROWS("MaxPool", forward_compute, 0, DEVICE_COMPUTES),
    REAL_ROWS("MaxPoolV2", forward_compute, POOLING_WINDOW_INPUTS, DEVICE_COMPUTES),
    REAL_ROWS("MaxPoolWithArgmax", forward_compute, POOLING_ARGMAX),
    REAL_ROWS("MaxPoolGrad", gradient_compute, POOLING_GRAD, DEVICE_COMPUTES),
    REAL_ROWS("MaxPoolGradV2", gradient_compute, POOLING_GRAD | POOLING_WINDOW_INPUTS, DEVICE_COMPUTES),
    REAL_ROWS("MaxPoolGradWithArgmax", scatter_compute, POOLING_GRAD | POOLING_ARGMAX),
    FLOAT_ROWS("MaxPool3D", forward_compute, POOLING_3D),
    FLOAT_ROWS("MaxPool3DGrad", gradient_compute, POOLING_3D | POOLING_GRAD),
    FLOAT_ROWS("AvgPool", forward_compute, POOLING_AVERAGE, DEVICE_COMPUTES),
    FLOAT_ROWS("AvgPoolGrad", gradient_compute, POOLING_AVERAGE | POOLING_GRAD, DEVICE_COMPUTES),
    FLOAT_ROWS("AvgPool3D", forward_compute, POOLING_AVERAGE | POOLING_3D, DEVICE_COMPUTES),
    FLOAT_ROWS("AvgPool3DGrad", gradient_compute, POOLING_AVERAGE | POOLING_3D | POOLING_GRAD, DEVICE_COMPUTES),
    REAL_ROWS("MaxPoolGradGrad", second_gradient_compute, POOLING_GRAD | POOLING_SECOND),
    REAL_ROWS("MaxPoolGradGradV2", second_gradient_compute, POOLING_GRAD | POOLING_SECOND | POOLING_WINDOW_INPUTS),
    FLOAT_ROWS("MaxPool3DGradGrad", second_gradient_compute, POOLING_3D | POOLING_GRAD | POOLING_SECOND),
    {0},
};
