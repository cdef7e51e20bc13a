#include "runtime/kernels/nn/pooling.h"

#include <inttypes.h>

#define UNIMPLEMENTED(...) status_new(GDBG_UNIMPLEMENTED, __VA_ARGS__)

gdbg_status *pooling_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct pooling_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    struct window_attrs *attrs = &params->attrs;
    TRY(window_attrs_init(attrs, node, setup->def->variant & POOLING_3D ? 5 : 4));
    params->index_has_batch = attr_bool(node, "include_batch_in_index");
    if (attr_type(node, "T") == DT_FLOAT16) params->lowest = -0x1.ffcp15;
    if (attr_type(node, "T") == DT_BFLOAT16) params->lowest = -0x1.fep127;
    enum dtype index = attr_type(node, "Targmax");
    if (setup->def->variant & POOLING_ARGMAX && index != DT_INT32 && index != DT_INT64)
        return INVALID("Targmax must be int32 or int64, not %s", dtype_name(index));
    if (node_attr(node, "TInput") && attr_type(node, "TInput") != attr_type(node, "T"))
        return INVALID("TInput must be the same as T, not %s", dtype_name(attr_type(node, "TInput")));
    if (setup->def->variant & POOLING_WINDOW_INPUTS) return NULL;
    TRY(axis_list_attr(attrs, node, "ksize", &attrs->sizes));
    return axis_list_attr(attrs, node, "strides", &attrs->strides);
}

static gdbg_status *axis_list_input(const struct kernel_call *call, const struct window_attrs *attrs, int input,
                                    struct axis_list *out) {
    const int64_t *values = NULL;
    TRY(kernel_ints(call, input, &values));
    return axis_list_from(attrs, kernel_input_name(call, input), values, call->in[input]->count, out);
}

static gdbg_status *check_window(const struct window_attrs *attrs) {
    if (attrs->sizes.batch != 1 || attrs->strides.batch != 1) {
        return UNIMPLEMENTED("ksize and strides must be 1 for the batch, not %" PRId64 " and %" PRId64,
                             attrs->sizes.batch, attrs->strides.batch);
    }
    for (int axis = 0; axis < SPATIAL_AXES; axis++) {
        int64_t padding = MAX(attrs->before[axis], attrs->after[axis]), size = attrs->sizes.spatial[axis];
        if (padding >= size)
            return INVALID("a padding of %" PRId64 " must be less than the window's size, %" PRId64, padding, size);
    }
    return NULL;
}

// TensorFlow takes only windows that share out the channels of single pixels, and then ignores the spatial strides.
static gdbg_status *place_across_channels(const struct kernel_call *call, struct window_attrs attrs,
                                          struct pooling *out) {
    const struct pooling_loops *loops = call->def->data;
    int64_t size = attrs.sizes.channel, channels = (int64_t)out->windows.channels;
    if (!loops || !loops->across_channels) return UNIMPLEMENTED("ksize must be 1 for the channels, not %" PRId64, size);
    if (attrs.sizes.spatial[AXIS_HEIGHT] != 1 || attrs.sizes.spatial[AXIS_WIDTH] != 1)
        return UNIMPLEMENTED("a window of %" PRId64 " channels must have a height and width of 1", size);
    if (attrs.strides.channel != size || channels % size != 0) {
        return UNIMPLEMENTED("a window of %" PRId64 " channels must equal its stride (%" PRId64
                             ") and divide the images' %" PRId64,
                             size, attrs.strides.channel, channels);
    }
    out->across_channels = true;
    out->out_shape = out->windows.in_shape;
    out->out_shape.dims[3] /= size;
    attrs.channels_first = false;
    attrs.sizes = attrs.strides = (struct axis_list){1, {1, 1, size}, 1};
    return windows_place(&attrs, SHAPE((int64_t)shape_span(&out->out_shape, 0, 3), 1, channels, 1), 1, &out->windows);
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

// The inputs that have the shape of the result, a bit for each.
static uint32_t result_inputs(int variant) {
    if (!(variant & POOLING_GRAD)) return 0;
    return variant & POOLING_AVERAGE ? 1U << 1 : 1U << 1 | 1U << 2;
}

gdbg_status *pooling_shapes(const struct kernel_call *call, struct pooling *out) {
    struct window_attrs attrs = ((const struct pooling_params *)call->params)->attrs;
    int variant = call->def->variant;
    if (variant & POOLING_WINDOW_INPUTS) {
        TRY(axis_list_input(call, &attrs, call->in_count - 2, &attrs.sizes));
        TRY(axis_list_input(call, &attrs, call->in_count - 1, &attrs.strides));
    }
    TRY(check_window(&attrs));
    struct shape images;
    TRY(images_shape(call, attrs.rank, &images));
    TRY(windows_place(&attrs, &images, images.dims[attrs.channels_first ? 1 : attrs.rank - 1], &out->windows));
    out->out_shape = out->windows.out_shape;
    out->across_channels = false;
    if (attrs.sizes.channel != 1) TRY(place_across_channels(call, attrs, out));
    if (out->windows.in_pixels > UINT32_MAX) return INVALID("images of shape %s are too large", SHAPE_TEXT(&images));
    uint32_t results = result_inputs(variant);
    for (int i = 0; i < call->in_count; i++) {
        if (results >> i & 1) TRY(windows_expect_result(call, i, &out->windows, attrs.channels_first));
    }
    bool has_images = !(variant & POOLING_AVERAGE && variant & POOLING_GRAD);
    out->images = (struct images){attrs.channels_first, results | has_images, 1};
    return NULL;
}
