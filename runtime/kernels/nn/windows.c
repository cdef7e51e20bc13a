#include "runtime/kernels/nn/windows.h"

#include <inttypes.h>

static const char *const axis_names[SPATIAL_AXES] = {"depth", "height", "width"};

// The first of the spatial axes that the images really have.
static int first_axis(const struct window_attrs *attrs) { return SPATIAL_AXES - (attrs->rank - 2); }

// Where an axis is in the node's layout.
static int spatial_index(const struct window_attrs *attrs, int axis) {
    return axis - first_axis(attrs) + (attrs->channels_first ? 2 : 1);
}
static int channel_index(const struct window_attrs *attrs) { return attrs->channels_first ? 1 : attrs->rank - 1; }

static gdbg_status *check_list(const char *name, const int64_t *values, size_t count, int length, int least) {
    if (count != (size_t)length) return INVALID("%s must have %d values, but has %zu", name, length, count);
    for (size_t i = 0; i < count; i++) {
        if (values[i] < least || values[i] > INT32_MAX)
            return INVALID("%s[%zu] is %" PRId64 ", but must be from %d to %d", name, i, values[i], least, INT32_MAX);
    }
    return NULL;
}

static gdbg_status *read_explicit_padding(struct window_attrs *attrs, const struct node *node) {
    const struct attr *list = attr_list(node, "explicit_paddings", ATTR_INT);
    if (attrs->padding != PADDING_EXPLICIT)
        return list->count ? INVALID("explicit_paddings must be empty unless padding is EXPLICIT") : NULL;
    TRY(check_list("explicit_paddings", list->ints, (size_t)list->count, 2 * attrs->rank, 0));
    const int64_t(*pairs)[2] = (const int64_t(*)[2])list->ints;
    if (pairs[0][0] || pairs[0][1] || pairs[channel_index(attrs)][0] || pairs[channel_index(attrs)][1])
        return INVALID("explicit_paddings must be 0 for the batch and the channels");
    for (int axis = first_axis(attrs); axis < SPATIAL_AXES; axis++) {
        attrs->before[axis] = pairs[spatial_index(attrs, axis)][0];
        attrs->after[axis] = pairs[spatial_index(attrs, axis)][1];
    }
    return NULL;
}

gdbg_status *window_attrs_init(struct window_attrs *attrs, const struct node *node, int rank) {
    if (strcmp(attr_string(node, "data_format").data, "NCHW_VECT_C") == 0)
        return INVALID("data_format NCHW_VECT_C is not supported");
    const struct axis_list ones = {1, {1, 1, 1}, 1};
    *attrs = (struct window_attrs){rank, layout_is_channels_first(node), .sizes = ones, ones, ones};
    const char *padding = attr_string(node, "padding").data;
    if (strcmp(padding, "SAME") == 0) attrs->padding = PADDING_SAME;
    if (strcmp(padding, "EXPLICIT") == 0) attrs->padding = PADDING_EXPLICIT;
    return read_explicit_padding(attrs, node);
}

gdbg_status *axis_list_from(const struct window_attrs *attrs, const char *name, const int64_t *values, size_t count,
                            struct axis_list *out) {
    TRY(check_list(name, values, count, attrs->rank, 1));
    *out = (struct axis_list){values[0], {1, 1, 1}, values[channel_index(attrs)]};
    for (int axis = first_axis(attrs); axis < SPATIAL_AXES; axis++)
        out->spatial[axis] = values[spatial_index(attrs, axis)];
    return NULL;
}

gdbg_status *axis_list_attr(const struct window_attrs *attrs, const struct node *node, const char *name,
                            struct axis_list *out) {
    const struct attr *list = attr_list(node, name, ATTR_INT);
    return axis_list_from(attrs, name, list->ints, (size_t)list->count, out);
}

static gdbg_status *place_axis(const struct window_attrs *attrs, int index, int64_t in, struct window_axis *axis) {
    *axis = (struct window_axis){.in = in,
                                 .size = attrs->sizes.spatial[index],
                                 .stride = attrs->strides.spatial[index],
                                 .dilation = attrs->dilations.spatial[index],
                                 .before = attrs->before[index]};
    int64_t reach = (axis->size - 1) * axis->dilation + 1;
    if (attrs->padding == PADDING_SAME) {
        axis->out = CEIL_DIV(in, axis->stride);
        axis->before = MAX((axis->out - 1) * axis->stride + reach - in, 0) / 2;
        return NULL;
    }
    // As in TensorFlow the division truncates, so a window that is only a little too large gives an empty result.
    int64_t padded = in + attrs->before[index] + attrs->after[index];
    axis->out = (padded - reach + axis->stride) / axis->stride;
    if (axis->out >= 0) return NULL;
    return INVALID("a window of %s %" PRId64 " does not fit in an image of %s %" PRId64, axis_names[index], reach,
                   axis_names[index], padded);
}

gdbg_status *windows_place(const struct window_attrs *attrs, const struct shape *image, int64_t out_channels,
                           struct windows *out) {
    int rank = attrs->rank;
    if (image->rank != rank) return INVALID("the images must have rank %d, but have shape %s", rank, SHAPE_TEXT(image));
    size_t count = 0;
    TRY(shape_count(image, &count));
    out->in_shape = out->out_shape = layout_channels_last(image, attrs->channels_first);
    out->out_shape.dims[rank - 1] = out_channels;
    for (int axis = 0; axis < SPATIAL_AXES; axis++) {
        int dim = axis - first_axis(attrs) + 1;
        TRY(place_axis(attrs, axis, dim > 0 ? out->in_shape.dims[dim] : 1, &out->axes[axis]));
        if (dim > 0) out->out_shape.dims[dim] = out->axes[axis].out;
    }
    TRY(shape_count(&out->out_shape, &count));
    out->batch = (size_t)image->dims[0];
    out->channels = (size_t)out->in_shape.dims[rank - 1];
    out->out_channels = (size_t)out_channels;
    out->in_pixels = shape_span(&out->in_shape, 1, rank - 1);
    out->out_pixels = shape_span(&out->out_shape, 1, rank - 1);
    return NULL;
}

gdbg_status *windows_expect_result(const struct kernel_call *call, int input, const struct windows *windows,
                                   bool channels_first) {
    struct shape shape = layout_of_node(&windows->out_shape, channels_first);
    return kernel_expect_shape(call, input, &shape);
}
