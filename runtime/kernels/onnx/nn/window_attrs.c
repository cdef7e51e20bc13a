#include "runtime/kernels/onnx/nn/window_attrs.h"

#include <inttypes.h>

gdbg_status *onnx_sizes_attr(const struct node *node, const char *name, int64_t least, const struct attr **out) {
    const struct attr *list = attr_list(node, name, ATTR_INT);
    for (int i = 0; i < list->count; i++) {
        if (list->ints[i] < least || list->ints[i] > INT32_MAX)
            return INVALID("%s[%d] is %" PRId64 ", not from %" PRId64 " to %d", name, i, list->ints[i], least,
                           INT32_MAX);
    }
    *out = list;
    return NULL;
}

gdbg_status *onnx_windows_read(const struct node *node, struct onnx_windows *out) {
    struct bytes padding = attr_string(node, "auto_pad");
    out->uses_pads = padding.size == 0 || bytes_is(padding, "NOTSET");
    if (out->uses_pads || bytes_is(padding, "VALID"))
        out->fit = attr_int(node, "ceil_mode") ? FIT_OVERHANG : FIT_INSIDE;
    else if (bytes_is(padding, "SAME_UPPER"))
        out->fit = FIT_SAME;
    else if (bytes_is(padding, "SAME_LOWER"))
        out->fit = FIT_SAME_LOWER;
    else
        return INVALID("auto_pad is \"%.*s\", not NOTSET, VALID, SAME_UPPER or SAME_LOWER", BYTES_ARGS(padding));
    TRY(onnx_sizes_attr(node, "kernel_shape", 1, &out->kernel_shape));
    TRY(onnx_sizes_attr(node, "strides", 1, &out->strides));
    TRY(onnx_sizes_attr(node, "dilations", 1, &out->dilations));
    return onnx_sizes_attr(node, "pads", 0, &out->pads);
}

gdbg_status *onnx_windows_prepare(struct kernel_setup *setup) {
    struct onnx_windows *attrs = NULL;
    TRY(KERNEL_PARAMS(setup, attrs));
    return onnx_windows_read(setup->node, attrs);
}

static gdbg_status *check_length(const struct attr *list, int each, int spatial_axes) {
    if (list->count == 0 || list->count == each * spatial_axes) return NULL;
    return INVALID("%s has length %d, but the input's spatial rank of %d needs %d", list->name, list->count,
                   spatial_axes, each * spatial_axes);
}

gdbg_status *onnx_windows_check(const struct onnx_windows *attrs, int spatial_axes) {
    TRY(check_length(attrs->kernel_shape, 1, spatial_axes));
    TRY(check_length(attrs->strides, 1, spatial_axes));
    TRY(check_length(attrs->dilations, 1, spatial_axes));
    return check_length(attrs->pads, 2, spatial_axes);
}

struct window_request onnx_window_request(const struct onnx_windows *attrs, int spatial_axes, int axis, int64_t size) {
    bool padded = attrs->uses_pads && attrs->pads->count;
    return (struct window_request){size, attrs->strides->count ? attrs->strides->ints[axis] : 1,
                                   attrs->dilations->count ? attrs->dilations->ints[axis] : 1,
                                   padded ? attrs->pads->ints[axis] : 0,
                                   padded ? attrs->pads->ints[spatial_axes + axis] : 0};
}

static gdbg_status *check_filter(const struct attr *kernel_shape, const struct shape *images,
                                 const struct shape *filter) {
    if (filter->rank != images->rank)
        return INVALID("the input has shape %s and the weights %s, but their ranks must be equal", SHAPE_TEXT(images),
                       SHAPE_TEXT(filter));
    for (int axis = 2; axis < filter->rank; axis++) {
        if (filter->dims[axis] < 1 || filter->dims[axis] > INT32_MAX)
            return INVALID("weights of shape %s have no usable window", SHAPE_TEXT(filter));
        if (kernel_shape->count && kernel_shape->ints[axis - 2] != filter->dims[axis])
            return INVALID("kernel_shape[%d] is %" PRId64 ", but the weights have shape %s", axis - 2,
                           kernel_shape->ints[axis - 2], SHAPE_TEXT(filter));
    }
    return NULL;
}

gdbg_status *onnx_windows_plan(const struct onnx_windows *attrs, const struct shape *images, const struct shape *filter,
                               struct window_plan *out) {
    int spatial_axes = images->rank - 2;
    if (spatial_axes < 1 || spatial_axes > SPATIAL_AXES)
        return INVALID("the input has shape %s, but needs a batch, channels and 1 to 3 more axes", SHAPE_TEXT(images));
    TRY(onnx_windows_check(attrs, spatial_axes));
    if (filter) TRY(check_filter(attrs->kernel_shape, images, filter));
    if (!filter && !attrs->kernel_shape->count) return INVALID("kernel_shape is empty");
    *out = window_plan_of(images->rank, true);
    out->fit = attrs->fit;
    for (int axis = 0; axis < spatial_axes; axis++) {
        int64_t size = filter ? filter->dims[2 + axis] : attrs->kernel_shape->ints[axis];
        *window_plan_axis(out, axis) = onnx_window_request(attrs, spatial_axes, axis, size);
    }
    return NULL;
}
