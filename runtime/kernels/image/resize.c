// TensorFlow's resizing ops and their gradients. A row's `variant` is its method.
#include "runtime/kernels/cores/resize.h"
#include "runtime/kernels/combine.h"
#include "runtime/kernels/kernel.h"
#include "runtime/tensor/convert.h"

struct resize_params {
    struct resize resize; // without its sizes
    bool align_corners, half_pixel_centers;
};

static gdbg_status *resize_prepare(struct kernel_setup *setup) {
    enum { PHASES = 1024 }; // TensorFlow tabulates the cubic kernel at this many points between pixels
    const struct node *node = setup->node;
    struct resize_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    bool aligned = params->align_corners = attr_bool(node, "align_corners");
    bool centred = params->half_pixel_centers = attr_bool(node, "half_pixel_centers");
    if (aligned && centred) return INVALID("align_corners and half_pixel_centers must not both be true");
    struct bytes filter = attr_string(node, "kernel_type");
    params->resize =
        (struct resize){(enum resize_method)setup->def->variant, .rounding = aligned ? ROUND_HALF_UP : ROUND_DOWN,
                        .cubic = {centred ? -0.5 : -0.75, .drops_outside = centred, PHASES},
                        .filter = resize_filter_named(filter), .antialias = attr_bool(node, "antialias")};
    if (params->resize.method != RESIZE_FILTER || params->resize.filter) return NULL;
    return INVALID("there is no kernel_type '%.*s'", BYTES_ARGS(filter));
}

static gdbg_status *check_size(const char *name, const struct shape *images) {
    const int64_t *size = images->dims + 1;
    if (MIN(size[0], size[1]) > 0 && MAX(size[0], size[1]) <= INT32_MAX) return NULL;
    return INVALID("the %s height and width must be positive int32 values, but are %s", name,
                   SHAPE_TEXT(SHAPE(size[0], size[1])));
}

static struct resize_axis axis_of(const struct resize_params *params, int64_t original, int64_t resized) {
    int ends = params->align_corners && original > 1 && resized > 1;
    return (struct resize_axis){(size_t)original, (size_t)resized, (float)(original - ends) / (float)(resized - ends)};
}

// For RESIZE_FILTER, inputs 2 and 3 say how far the image is magnified and then moved, along y and x.
static gdbg_status *read_scales(const struct kernel_call *call, struct resize *resize) {
    TRY(kernel_expect_shape(call, 2, SHAPE(2)));
    TRY(kernel_expect_shape(call, 3, SHAPE(2)));
    const float *scales = call->in[2]->data;
    for (int i = 0; i < 2; i++) {
        if (!(scales[i] > 0)) return INVALID("scale[%d] must be positive, but is %g", i, scales[i]);
        (i ? &resize->x : &resize->y)->scale = 1 / scales[i];
    }
    return NULL;
}

// All but the positions, which take memory that an empty or impossible output has no need of.
static gdbg_status *describe(const struct kernel_call *call, const struct shape *original, const struct shape *resized,
                             struct resize *out) {
    const struct resize_params *params = call->params;
    TRY(check_size("original", original));
    TRY(check_size("resized", resized));
    *out = params->resize;
    out->batch = (size_t)original->dims[0];
    out->channels = (size_t)original->dims[3];
    out->y = axis_of(params, original->dims[1], resized->dims[1]);
    out->x = axis_of(params, original->dims[2], resized->dims[2]);
    return out->method == RESIZE_FILTER ? read_scales(call, out) : NULL;
}

static gdbg_status *find_positions(struct kernel_call *call, struct resize *resize) {
    const struct resize_params *params = call->params;
    bool is_filter = resize->method == RESIZE_FILTER;
    float centre = params->half_pixel_centers || is_filter ? 0.5F : 0;
    for (int i = 0; i < 2 && resize->batch && resize->channels; i++) {
        struct resize_axis *axis = i ? &resize->x : &resize->y;
        float scale = axis->scale, shift = resize->method == RESIZE_NEAREST ? 0 : -centre, *positions = NULL;
        if (is_filter) shift = -scale * ((const float *)call->in[3]->data)[i];
        TRY(SCRATCH(call, positions, axis->resized));
        for (int pixel = 0; pixel < (int)axis->resized; pixel++)
            positions[pixel] = ((float)pixel + centre) * scale + shift;
        axis->positions = positions;
    }
    return NULL;
}

// The shape of input 0 with the height and width that input 1 holds.
static gdbg_status *read_size(const struct kernel_call *call, struct shape *shape) {
    TRY(kernel_expect_rank(call, 0, 4));
    TRY(kernel_expect_shape(call, 1, SHAPE(2)));
    const int32_t *size = call->in[1]->data;
    *shape = *SHAPE(call->in[0]->shape.dims[0], size[0], size[1], call->in[0]->shape.dims[3]);
    return NULL;
}

static bool keeps_size(const struct resize *resize) {
    return resize->y.original == resize->y.resized && resize->x.original == resize->x.resized;
}

static gdbg_status *resize_compute(struct kernel_call *call) {
    gdbg_tensor *images = call->in[0];
    if (call->def->variant != RESIZE_NEAREST && !dtype_is_float(images->dtype) && !dtype_is_integer(images->dtype))
        return INVALID("cannot resize %s images", dtype_name(images->dtype));
    struct shape shape;
    struct resize resize;
    TRY(read_size(call, &shape));
    if (shape.dims[3] == 0) return INVALID("images of shape %s have no channels", SHAPE_TEXT(&images->shape));
    TRY(describe(call, &images->shape, &shape, &resize));
    if (keeps_size(&resize) && (resize.method == RESIZE_BILINEAR || resize.method == RESIZE_BICUBIC))
        return tensor_convert(images, DT_FLOAT32, &call->out[0]);
    TRY(kernel_output(call, 0, &shape));
    TRY(find_positions(call, &resize));
    return resize_run(CORE_ENV(call), &resize, images, call->out[0]);
}

static gdbg_status *nearest_gradient_compute(struct kernel_call *call) {
    struct shape shape;
    struct resize resize;
    TRY(combine_check(COMBINE_ADD, call->in[0]->dtype));
    TRY(read_size(call, &shape));
    TRY(describe(call, &shape, &call->in[0]->shape, &resize));
    TRY(kernel_output_zeros(call, 0, &shape));
    TRY(find_positions(call, &resize));
    return resize_gradient(CORE_ENV(call), &resize, call->in[0], call->out[0]);
}

static gdbg_status *blend_gradient_compute(struct kernel_call *call) {
    TRY(kernel_expect_rank(call, 0, 4));
    TRY(kernel_expect_rank(call, 1, 4));
    const struct shape *resized = &call->in[0]->shape, *original = &call->in[1]->shape;
    const struct shape *shape = SHAPE(resized->dims[0], original->dims[1], original->dims[2], resized->dims[3]);
    enum dtype dtype = call->out_ports[0].dtype;
    struct resize resize;
    TRY(describe(call, shape, resized, &resize));
    if (keeps_size(&resize) && resize.method == RESIZE_BILINEAR)
        return tensor_convert(call->in[0], dtype, &call->out[0]);
    AUTO(gdbg_tensor) sums = NULL;
    TRY(tensor_zeros(dtype == DT_FLOAT64 ? DT_FLOAT64 : DT_FLOAT32, shape, &sums));
    TRY(find_positions(call, &resize));
    TRY(resize_gradient(CORE_ENV(call), &resize, call->in[0], sums));
    return tensor_convert(sums, dtype, &call->out[0]);
}

const struct kernel_def image_resize_kernels[] = {
    {"ResizeNearestNeighbor", DT_ANY, resize_compute, resize_prepare, .variant = RESIZE_NEAREST},
    {"ResizeNearestNeighborGrad", DT_ANY, nearest_gradient_compute, resize_prepare, .variant = RESIZE_NEAREST},
    {"ResizeBilinear", DT_ANY, resize_compute, resize_prepare, .variant = RESIZE_BILINEAR},
    {"ResizeBicubic", DT_ANY, resize_compute, resize_prepare, .variant = RESIZE_BICUBIC},
    {"ResizeArea", DT_ANY, resize_compute, resize_prepare, .variant = RESIZE_AREA},
    {"ResizeBilinearGrad", DT_ANY, blend_gradient_compute, resize_prepare, .variant = RESIZE_BILINEAR},
    {"ResizeBicubicGrad", DT_ANY, blend_gradient_compute, resize_prepare, .variant = RESIZE_BICUBIC},
    {"ScaleAndTranslate", DT_ANY, resize_compute, resize_prepare, .variant = RESIZE_FILTER},
    {"ScaleAndTranslateGrad", DT_FLOAT32, blend_gradient_compute, resize_prepare, .variant = RESIZE_FILTER},
    {0},
};
