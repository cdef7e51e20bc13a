// Conv and ConvTranspose.
#include "runtime/kernels/onnx/nn/conv.h"

#include "runtime/kernels/onnx/nn/support.h"
#include "runtime/tensor/stats.h"

#include <inttypes.h>

gdbg_status *onnx_conv_read(const struct node *node, struct onnx_conv_attrs *out) {
    out->groups = attr_int(node, "group");
    if (out->groups < 1 || out->groups > INT32_MAX)
        return INVALID("group is %" PRId64 ", not from 1 to %d", out->groups, INT32_MAX);
    return onnx_windows_read(node, &out->windows);
}

gdbg_status *onnx_conv_prepare(struct kernel_setup *setup) {
    struct onnx_conv_attrs *attrs = NULL;
    TRY(KERNEL_PARAMS(setup, attrs));
    return onnx_conv_read(setup->node, attrs);
}

// `taken` and `given` count the channels that the weights, with all their groups, take in and give out.
static gdbg_status *check_channels(const struct shape *x, const struct shape *weights, const gdbg_tensor *bias,
                                   int64_t groups, int64_t taken, int64_t given) {
    if (x->dims[1] != taken)
        return INVALID("the input has shape %s, with %" PRId64
                       " in its channel axis, but weights of shape %s%s take %" PRId64,
                       SHAPE_TEXT(x), x->dims[1], SHAPE_TEXT(weights), groups > 1 ? " in groups" : "", taken);
    if (weights->dims[0] % groups)
        return INVALID("weights of shape %s do not split into %" PRId64 " groups", SHAPE_TEXT(weights), groups);
    if (bias && !shape_equal(&bias->shape, SHAPE(given)))
        return INVALID("the bias has shape %s, but weights of shape %s need [%" PRId64 "]", SHAPE_TEXT(&bias->shape),
                       SHAPE_TEXT(weights), given);
    return NULL;
}

// The channels of all groups along the second axis of the weights.
static gdbg_status *grouped_channels(const struct shape *weights, int64_t groups, int64_t *out) {
    if (!__builtin_mul_overflow(weights->dims[1], groups, out)) return NULL;
    return INVALID("%" PRId64 " groups of weights of shape %s have too many channels", groups, SHAPE_TEXT(weights));
}

static bool is_depthwise(const struct conv *conv) {
    return conv->groups > 1 && conv->groups == conv->windows.channels && conv->windows.in_shape.rank <= 4;
}

gdbg_status *onnx_conv_describe(const struct onnx_conv_attrs *attrs, gdbg_tensor *x, gdbg_tensor *weights,
                                const gdbg_tensor *bias, struct conv *out) {
    struct window_plan plan;
    int64_t channels = 0;
    TRY(onnx_windows_plan(&attrs->windows, &x->shape, &weights->shape, &plan));
    TRY(grouped_channels(&weights->shape, attrs->groups, &channels));
    TRY(check_channels(&x->shape, &weights->shape, bias, attrs->groups, channels, weights->shape.dims[0]));
    *out =
        (struct conv){GOAL_RESULTS, FILTER_OIHW, (size_t)attrs->groups, .images = x, .filter = weights, .bias = bias};
    TRY(windows_place(&plan, &x->shape, weights->shape.dims[0], &out->windows));
    if (out->windows.in_pixels && !out->windows.out_pixels)
        return INVALID("the window of weights of shape %s does not fit in an input of shape %s and its padding",
                       SHAPE_TEXT(&weights->shape), SHAPE_TEXT(&x->shape));
    out->depthwise = is_depthwise(out);
    return NULL;
}

static gdbg_status *conv_compute(struct kernel_call *call) {
    struct conv conv;
    TRY(onnx_conv_describe(call->params, call->in[0], call->in[1], onnx_input(call, 2), &conv));
    conv.epilogue = call->epilogue;
    if (conv.epilogue && !conv_takes_epilogue(CORE_ENV(call), &conv))
        return status_new(GDBG_UNIMPLEMENTED, "this convolution takes no epilogue");
    TRY(kernel_output(call, 0, &conv.windows.out_shape));
    conv.results = call->out[0];
    return conv_run(CORE_ENV(call), &conv);
}

struct transposed_conv_attrs {
    struct onnx_conv_attrs conv;
    const struct attr *output_padding, *output_shape;
};

static gdbg_status *transposed_prepare(struct kernel_setup *setup) {
    struct transposed_conv_attrs *attrs = NULL;
    TRY(KERNEL_PARAMS(setup, attrs));
    TRY(onnx_sizes_attr(setup->node, "output_padding", 0, &attrs->output_padding));
    TRY(onnx_sizes_attr(setup->node, "output_shape", 0, &attrs->output_shape));
    return onnx_conv_read(setup->node, &attrs->conv);
}

// Turns the request for an axis into that of the convolution that this one transposes, and gives the output's size.
static int64_t transpose_axis(const struct transposed_conv_attrs *attrs, int spatial_axes, int axis,
                              struct window_request *request) {
    enum window_fit fit = attrs->conv.windows.fit;
    const struct attr *wanted = attrs->output_shape;
    int64_t whole = (request->out - 1) * request->stride + (request->size - 1) * request->dilation + 1;
    if (attrs->output_padding->count) whole += attrs->output_padding->ints[axis];
    if (!wanted->count && fit == FIT_INSIDE) return whole - request->before - request->after;

    int64_t size =
        wanted->count ? wanted->ints[wanted->count - spatial_axes + axis] : MIN(request->out * request->stride, whole);
    int64_t padding = MAX(whole - size, 0);
    request->before = (padding + (fit != FIT_SAME)) / 2;
    request->after = padding - request->before;
    return size;
}

static gdbg_status *transpose_plan(const struct transposed_conv_attrs *attrs, const struct shape *x,
                                   struct window_plan *plan, struct shape *out) {
    int spatial_axes = x->rank - 2, padded = attrs->output_padding->count, sized = attrs->output_shape->count;
    if (padded && padded != spatial_axes)
        return INVALID("output_padding has length %d, but the input has shape %s", padded, SHAPE_TEXT(x));
    if (sized && sized != spatial_axes && sized != x->rank)
        return INVALID("output_shape has length %d, but the input has shape %s", sized, SHAPE_TEXT(x));
    plan->fit = FIT_GIVEN;
    for (int axis = 0; axis < spatial_axes; axis++) {
        struct window_request *request = window_plan_axis(plan, axis);
        request->out = x->dims[2 + axis];
        if (request->out > INT32_MAX) return INVALID("an input of shape %s is too large", SHAPE_TEXT(x));
        out->dims[2 + axis] = transpose_axis(attrs, spatial_axes, axis, request);
        if (out->dims[2 + axis] < 0 || request->before > INT32_MAX || request->after > INT32_MAX)
            return INVALID("the padding leaves no output for axis %d of an input of shape %s", 2 + axis, SHAPE_TEXT(x));
    }
    return NULL;
}

static gdbg_status *transposed_compute(struct kernel_call *call) {
    const struct transposed_conv_attrs *attrs = call->params;
    const struct shape *x = &call->in[0]->shape, *weights = &call->in[1]->shape;
    struct conv conv = {GOAL_IMAGES,
                        FILTER_OIHW,
                        (size_t)attrs->conv.groups,
                        .filter = call->in[1],
                        .results = call->in[0],
                        .bias = onnx_input(call, 2)};
    struct window_plan plan;
    struct shape shape = *x;
    TRY(onnx_windows_plan(&attrs->conv.windows, x, weights, &plan));
    TRY(grouped_channels(weights, attrs->conv.groups, &shape.dims[1]));
    TRY(check_channels(x, weights, conv.bias, attrs->conv.groups, weights->dims[0], shape.dims[1]));
    TRY(transpose_plan(attrs, x, &plan, &shape));
    TRY(windows_place(&plan, &shape, x->dims[1], &conv.windows));
    TRY(kernel_output(call, 0, &shape));
    conv.images = call->out[0];
    conv.depthwise = !call->device && is_depthwise(&conv) && tensor_is_finite(call->pool, conv.filter);
    return conv_run(CORE_ENV(call), &conv);
}

const struct kernel_def onnx_conv_kernels[] = {
    FLOAT_ROWS("Conv", conv_compute, onnx_conv_prepare, ALL_OPSETS, .fuses = FUSES_OTHERS, DEVICE_MULTIPLIES),
    FLOAT_ROWS("ConvTranspose", transposed_compute, transposed_prepare, ALL_OPSETS, DEVICE_MULTIPLIES),
    {0},
};
