#include "runtime/kernels/nn/conv.h"

#include <inttypes.h>

static gdbg_status *read_steps(const struct kernel_setup *setup, const struct window_attrs *attrs, const char *name,
                               struct axis_list *list) {
    TRY(axis_list_attr(attrs, setup->node, name, list));
    if (list->batch == 1 && list->channel == 1) return NULL;
    // TensorFlow's kernels disagree on the code.
    bool invalid = setup->def->variant & (CONV_3D | CONV_DEPTHWISE | CONV_FILTER_GRAD);
    return status_new(invalid ? GDBG_INVALID_ARGUMENT : GDBG_UNIMPLEMENTED,
                      "%s must be 1 for the batch and the channels, not %" PRId64 " and %" PRId64, name, list->batch,
                      list->channel);
}

gdbg_status *conv_prepare(struct kernel_setup *setup) {
    struct window_attrs *attrs = NULL;
    TRY(KERNEL_PARAMS(setup, attrs));
    TRY(window_attrs_init(attrs, setup->node, setup->def->variant & CONV_3D ? 5 : 4));
    TRY(read_steps(setup, attrs, "strides", &attrs->strides));
    TRY(read_steps(setup, attrs, "dilations", &attrs->dilations));
    int64_t down = attrs->strides.spatial[AXIS_HEIGHT], across = attrs->strides.spatial[AXIS_WIDTH];
    if (setup->def->variant & CONV_DEPTHWISE && down != across)
        return INVALID("strides must be the same for height and width, not %" PRId64 " and %" PRId64, down, across);
    return NULL;
}

// The shape of the images or the filter.
static gdbg_status *operand_shape(const struct kernel_call *call, int input, struct shape *out) {
    const struct window_attrs *attrs = call->params;
    int variant = call->def->variant;
    bool is_sought = variant & (input == CONV_IMAGES ? CONV_INPUT_GRAD : CONV_FILTER_GRAD);
    if (!is_sought || variant & CONV_SHAPE_OF_TENSOR) {
        *out = call->in[input]->shape;
        return kernel_expect_rank(call, input, attrs->rank);
    }
    TRY(kernel_expect_rank(call, input, 1));
    TRY(kernel_shape(call, input, out));
    if (variant == CONV_INPUT_GRAD && out->rank == 2) { // just height and width
        TRY(kernel_expect_rank(call, CONV_FILTER, 4));
        TRY(kernel_expect_rank(call, CONV_GRADIENT, 4));
        int64_t batch = call->in[CONV_GRADIENT]->shape.dims[0], channels = call->in[CONV_FILTER]->shape.dims[2];
        *out = layout_of_node(SHAPE(batch, out->dims[0], out->dims[1], channels), attrs->channels_first);
    }
    if (out->rank != attrs->rank)
        return INVALID("%s must have %d values, but is %s", kernel_input_name(call, input), attrs->rank,
                       SHAPE_TEXT(out));
    size_t count = 0;
    return status_prefix(shape_count(out, &count), "%s", kernel_input_name(call, input));
}

static gdbg_status *split_into_groups(bool depthwise, int64_t channels, struct conv *conv) {
    const struct shape *filter = &conv->filter_shape;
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
    conv->group_channels = (size_t)(depthwise ? 1 : filter_in);
    conv->group_out_channels = (size_t)(depthwise ? filter_out : filter_out / groups);
    return NULL;
}

gdbg_status *conv_shapes(const struct kernel_call *call, struct conv *out) {
    struct window_attrs attrs = *(const struct window_attrs *)call->params;
    int variant = call->def->variant, spatial = attrs.rank - 2;
    struct shape images, *filter = &out->filter_shape;
    TRY(operand_shape(call, CONV_IMAGES, &images));
    TRY(operand_shape(call, CONV_FILTER, filter));
    TRY(split_into_groups(variant & CONV_DEPTHWISE, images.dims[attrs.channels_first ? 1 : attrs.rank - 1], out));
    for (int i = 0; i < spatial; i++) {
        if (filter->dims[i] > INT32_MAX) return INVALID("a filter of shape %s is too large", SHAPE_TEXT(filter));
        attrs.sizes.spatial[SPATIAL_AXES - spatial + i] = filter->dims[i];
    }
    out->taps = shape_span(filter, 0, spatial);
    TRY(windows_place(&attrs, &images, (int64_t)(out->groups * out->group_out_channels), &out->windows));
    if (variant & (CONV_INPUT_GRAD | CONV_FILTER_GRAD))
        return windows_expect_result(call, CONV_GRADIENT, &out->windows, attrs.channels_first);
    bool has_work = call->in[CONV_IMAGES]->count && shape_span(&out->windows.out_shape, 0, attrs.rank);
    if (out->taps == 0 && has_work && !(variant & CONV_DEPTHWISE))
        return INVALID("a filter of shape %s has no elements", SHAPE_TEXT(filter));
    return NULL;
}
