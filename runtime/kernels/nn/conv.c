// TensorFlow's convolutions and their gradients.
#include "runtime/kernels/cores/conv.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/kernel.h"
#include "runtime/kernels/nn/fusion.h"
#include "runtime/kernels/nn/window_attrs.h"

#include <inttypes.h>

// A row's `variant`: a set of these.
enum {
    CONV_INPUT_GRAD = 1,
    CONV_FILTER_GRAD = 2,
    CONV_3D = 4,
    CONV_DEPTHWISE = 8,
    CONV_SHAPE_OF_TENSOR = 16, // the gradient's shape is given by a tensor that has it, not by a list of sizes
    CONV_ANY_RANK = 32,
};

// The input that each form has at the same place. A gradient has only the shape of what it is taken for.
enum { CONV_IMAGES, CONV_FILTER, CONV_GRADIENT };

struct conv_params {
    struct window_plan plan;
    struct fusion fusion;
    int64_t batch_axes, groups; // of Conv
};

static gdbg_status *read_steps(const struct kernel_setup *setup, const struct window_plan *plan, const char *name,
                               struct window_axis_list *list) {
    TRY(axis_list_attr(plan, setup->node, name, list));
    if (list->batch == 1 && list->channel == 1) return NULL;
    // TensorFlow's kernels disagree on the code.
    bool invalid = setup->def->variant & (CONV_3D | CONV_DEPTHWISE | CONV_FILTER_GRAD);
    return status_new(invalid ? GDBG_INVALID_ARGUMENT : GDBG_UNIMPLEMENTED,
                      "%s must be 1 for the batch and the channels, not %" PRId64 " and %" PRId64, name, list->batch,
                      list->channel);
}

static gdbg_status *conv_prepare(struct kernel_setup *setup) {
    struct conv_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    struct window_plan *plan = &params->plan;
    bool any_rank = setup->def->variant & CONV_ANY_RANK;
    int rank = any_rank ? attr_list(setup->node, "strides", ATTR_INT)->count : setup->def->variant & CONV_3D ? 5 : 4;
    if (rank < 3 || rank > 5) return INVALID("strides must have from 3 to 5 values, but has %d", rank);
    TRY(window_plan_read(plan, setup->node, rank));
    TRY(fusion_read(setup->node, CONV_FILTER + 1, &params->fusion));
    struct bytes filter_format = attr_string(setup->node, "filter_format");
    if (filter_format.size && !bytes_is(filter_format, "HWIO"))
        return status_new(GDBG_UNIMPLEMENTED, "filter_format must be HWIO, not %s", filter_format.data);
    params->batch_axes = attr_int(setup->node, "batch_dims");
    params->groups = attr_int(setup->node, "groups");
    struct window_axis_list strides, dilations = {1, {1, 1, 1}, 1};
    TRY(read_steps(setup, plan, "strides", &strides));
    if (!any_rank || attr_list(setup->node, "dilations", ATTR_INT)->count)
        TRY(read_steps(setup, plan, "dilations", &dilations));
    window_plan_set(plan, NULL, &strides, &dilations);
    int64_t down = strides.spatial[AXIS_HEIGHT], across = strides.spatial[AXIS_WIDTH];
    if (setup->def->variant & CONV_DEPTHWISE && down != across)
        return INVALID("strides must be the same for height and width, not %" PRId64 " and %" PRId64, down, across);
    return NULL;
}

// The shape of the images or the filter.
static gdbg_status *operand_shape(const struct kernel_call *call, int input, struct shape *out) {
    const struct window_plan *plan = &((const struct conv_params *)call->params)->plan;
    int variant = call->def->variant;
    bool is_sought = variant & (input == CONV_IMAGES ? CONV_INPUT_GRAD : CONV_FILTER_GRAD);
    if (!is_sought || variant & CONV_SHAPE_OF_TENSOR) {
        *out = call->in[input]->shape;
        return kernel_expect_rank(call, input, plan->rank);
    }
    TRY(kernel_expect_rank(call, input, 1));
    TRY(kernel_shape(call, input, out));
    if (variant == CONV_INPUT_GRAD && out->rank == 2) { // just height and width
        TRY(kernel_expect_rank(call, CONV_FILTER, 4));
        TRY(kernel_expect_rank(call, CONV_GRADIENT, 4));
        int64_t batch = call->in[CONV_GRADIENT]->shape.dims[0], channels = call->in[CONV_FILTER]->shape.dims[2];
        *out = plan->channels_first ? *SHAPE(batch, channels, out->dims[0], out->dims[1])
                                    : *SHAPE(batch, out->dims[0], out->dims[1], channels);
    }
    if (out->rank != plan->rank)
        return INVALID("%s must have %d values, but is %s", kernel_input_name(call, input), plan->rank,
                       SHAPE_TEXT(out));
    size_t count = 0;
    return status_prefix(shape_count(out, &count), "%s", kernel_input_name(call, input));
}

static gdbg_status *split_into_groups(const struct shape *filter, int64_t channels, struct conv *conv,
                                      int64_t *out_channels) {
    bool depthwise = conv->depthwise;
    int64_t filter_in = filter->dims[filter->rank - 2], filter_out = filter->dims[filter->rank - 1];
    if (depthwise ? channels != filter_in : filter_in == 0 || channels % filter_in != 0) {
        return INVALID("the images have %" PRId64 " channels, but a filter of shape %s takes %s%" PRId64, channels,
                       SHAPE_TEXT(filter), depthwise ? "" : "groups of ", filter_in);
    }
    int64_t groups = depthwise ? channels : MAX(channels / filter_in, 1);
    if (!depthwise && filter_out % groups != 0) {
        return INVALID("the %" PRId64 " output channels of a filter of shape %s cannot be shared by %" PRId64 " groups",
                       filter_out, SHAPE_TEXT(filter), groups);
    }
    conv->groups = (size_t)groups;
    *out_channels = depthwise ? channels * filter_out : filter_out;
    return NULL;
}

// Checks the inputs, and describes all but the operands.
static gdbg_status *describe(const struct kernel_call *call, struct conv *conv, struct shape *filter) {
    struct window_plan plan = ((const struct conv_params *)call->params)->plan;
    int variant = call->def->variant, spatial = plan.rank - 2;
    conv->goal = variant & CONV_INPUT_GRAD ? GOAL_IMAGES : variant & CONV_FILTER_GRAD ? GOAL_FILTER : GOAL_RESULTS;
    conv->depthwise = variant & CONV_DEPTHWISE;
    struct shape images;
    int64_t out_channels = 0;
    TRY(operand_shape(call, CONV_IMAGES, &images));
    TRY(operand_shape(call, CONV_FILTER, filter));
    TRY(split_into_groups(filter, images.dims[window_plan_channel_axis(&plan)], conv, &out_channels));
    TRY(window_plan_take_filter(&plan, filter));
    TRY(windows_place(&plan, &images, out_channels, &conv->windows));
    if (conv->goal != GOAL_RESULTS) return kernel_expect_shape(call, CONV_GRADIENT, &conv->windows.out_shape);
    bool has_work = call->in[CONV_IMAGES]->count && shape_span(&conv->windows.out_shape, 0, plan.rank);
    if (shape_span(filter, 0, spatial) == 0 && has_work && !conv->depthwise)
        return INVALID("a filter of shape %s has no elements", SHAPE_TEXT(filter));
    return NULL;
}

static gdbg_status *conv_compute(struct kernel_call *call) {
    struct conv conv = {.filter_order = FILTER_HWIO};
    struct shape filter;
    TRY(describe(call, &conv, &filter));
    const struct shape *shapes[] = {
        [GOAL_RESULTS] = &conv.windows.out_shape, [GOAL_IMAGES] = &conv.windows.in_shape, [GOAL_FILTER] = &filter};
    TRY(kernel_output(call, 0, shapes[conv.goal]));
    conv.images = conv.goal == GOAL_IMAGES ? call->out[0] : call->in[CONV_IMAGES];
    conv.filter = conv.goal == GOAL_FILTER ? call->out[0] : call->in[CONV_FILTER];
    conv.results = conv.goal == GOAL_RESULTS ? call->out[0] : call->in[CONV_GRADIENT];
    TRY(conv_run(CORE_ENV(call), &conv));
    const struct conv_params *params = call->params;
    return fusion_apply(call, &params->fusion, CONV_FILTER + 1, window_plan_channel_axis(&params->plan));
}

// Conv has any number of batch axes, which count as one.
static gdbg_status *batched_compute(struct kernel_call *call) {
    const struct conv_params *params = call->params;
    const struct shape *given = &call->in[CONV_IMAGES]->shape;
    int rank = params->plan.rank, batch_axes = given->rank - (rank - 1);
    if (batch_axes < 0 || batch_axes != params->batch_axes) {
        return INVALID("input of shape %s must have %" PRId64 " batch axes and %d others", SHAPE_TEXT(given),
                       params->batch_axes, rank - 1);
    }
    struct shape shape = {1, {(int64_t)shape_span(given, 0, batch_axes)}};
    TRY(shape_append_span(&shape, given, batch_axes, given->rank));
    TRY(kernel_expect_rank(call, CONV_FILTER, rank));
    int64_t channels = shape.dims[window_plan_channel_axis(&params->plan)];
    if (params->groups < 1 || channels != params->groups * call->in[CONV_FILTER]->shape.dims[rank - 2]) {
        return INVALID("the images have %" PRId64 " channels, which are not %" PRId64
                       " groups for a filter of shape %s",
                       channels, params->groups, SHAPE_TEXT(&call->in[CONV_FILTER]->shape));
    }
    AUTO(gdbg_tensor) images = NULL;
    TRY(tensor_view(call->in[CONV_IMAGES], call->in[CONV_IMAGES]->dtype, &shape, 0, &images));
    struct kernel_call flat = *call;
    flat.in = (gdbg_tensor *[]){images, call->in[CONV_FILTER]};
    TRY(conv_compute(&flat));
    AUTO(gdbg_tensor) results = STEAL(call->out[0]);
    shape = *given;
    shape.rank = batch_axes;
    TRY(shape_append_span(&shape, &results->shape, 1, rank));
    return kernel_output_reshaped(call, 0, results, &shape);
}

#define ROW(op, dtype, ...) \
    { op, dtype, conv_compute, conv_prepare, .variant = __VA_ARGS__ }
#define FLOAT_ROWS(op, ...) ROW(op, DT_FLOAT32, __VA_ARGS__), ROW(op, DT_FLOAT64, __VA_ARGS__)

const struct kernel_def conv_kernels[] = {
    FLOAT_ROWS("Conv2D", 0, DEVICE_MULTIPLIES),
    ROW("Conv2D", DT_INT32, 0),
    FLOAT_ROWS("Conv2DBackpropFilter", CONV_FILTER_GRAD, DEVICE_MULTIPLIES),
    FLOAT_ROWS("Conv2DBackpropFilterV2", CONV_FILTER_GRAD | CONV_SHAPE_OF_TENSOR, DEVICE_MULTIPLIES),
    FLOAT_ROWS("Conv2DBackpropInput", CONV_INPUT_GRAD, DEVICE_MULTIPLIES),
    ROW("Conv2DBackpropInput", DT_INT32, CONV_INPUT_GRAD),
    FLOAT_ROWS("Conv2DBackpropInputV2", CONV_INPUT_GRAD | CONV_SHAPE_OF_TENSOR, DEVICE_MULTIPLIES),
    FLOAT_ROWS("Conv3D", CONV_3D, DEVICE_MULTIPLIES),
    FLOAT_ROWS("Conv3DBackpropFilter", CONV_3D | CONV_FILTER_GRAD | CONV_SHAPE_OF_TENSOR),
    FLOAT_ROWS("Conv3DBackpropFilterV2", CONV_3D | CONV_FILTER_GRAD, DEVICE_MULTIPLIES),
    FLOAT_ROWS("Conv3DBackpropInput", CONV_3D | CONV_INPUT_GRAD | CONV_SHAPE_OF_TENSOR),
    FLOAT_ROWS("Conv3DBackpropInputV2", CONV_3D | CONV_INPUT_GRAD, DEVICE_MULTIPLIES),
    FLOAT_ROWS("DepthwiseConv2dNative", CONV_DEPTHWISE, DEVICE_MULTIPLIES),
    FLOAT_ROWS("DepthwiseConv2dNativeBackpropInput", CONV_DEPTHWISE | CONV_INPUT_GRAD, DEVICE_MULTIPLIES),
    FLOAT_ROWS("DepthwiseConv2dNativeBackpropFilter", CONV_DEPTHWISE | CONV_FILTER_GRAD, DEVICE_MULTIPLIES),
    FLOAT_ROWS("_FusedConv2D", 0),
    FLOAT_ROWS("_FusedDepthwiseConv2dNative", CONV_DEPTHWISE),
    {"Conv", DT_FLOAT32, batched_compute, conv_prepare, .variant = CONV_ANY_RANK},
    {"Conv", DT_FLOAT64, batched_compute, conv_prepare, .variant = CONV_ANY_RANK},
    {"Conv", DT_INT32, batched_compute, conv_prepare, .variant = CONV_ANY_RANK},
    {0},
};
