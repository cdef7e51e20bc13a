// The arithmetic is in float32 and in the order of the formulas, since its rounding decides which pixels are read.
#include "runtime/kernels/onnx/signal_image/resize_plan.h"

#include "runtime/kernels/onnx/signal_image/choices.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>
#include <math.h>

enum { HALF_PIXEL, HALF_PIXEL_SYMMETRIC, PYTORCH_HALF_PIXEL, ALIGN_CORNERS, ASYMMETRIC, SHIFTED, CROP };
enum { STRETCH, NOT_LARGER, NOT_SMALLER };

struct onnx_resize_attrs {
    struct resize method;
    int coordinates, aspect;
};

// Upsample, and Resize at opset 10, have only scales and a mode.
static bool is_early(const struct node *node) { return !node_attr(node, "coordinate_transformation_mode"); }

gdbg_status *resize_plan_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct onnx_resize_attrs *attrs = NULL;
    int method = RESIZE_BILINEAR, rounding = ROUND_DOWN;
    TRY(KERNEL_PARAMS(setup, attrs));
    attrs->coordinates = ASYMMETRIC;
    if (!is_early(node) || !bytes_is(attr_string(node, "mode"), "bilinear"))
        TRY(READ_CHOICE(node, "mode", &method, "nearest", "linear", "cubic"));
    TRY(READ_CHOICE(node, "nearest_mode", &rounding, "floor", "ceil", "round_prefer_floor", "round_prefer_ceil"));
    TRY(READ_CHOICE(node, "coordinate_transformation_mode", &attrs->coordinates, "half_pixel", "half_pixel_symmetric",
                    "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"));
    TRY(READ_CHOICE(node, "keep_aspect_ratio_policy", &attrs->aspect, "stretch", "not_larger", "not_smaller"));
    if (is_early(node) && method == RESIZE_BICUBIC) return INVALID("the mode cubic needs Resize of opset 11 or later");
    attrs->method =
        (struct resize){(enum resize_method)method, .rounding = (enum resize_rounding)rounding,
                        .cubic = {attr_float(node, "cubic_coeff_a"), attr_int(node, "exclude_outside") != 0},
                        .antialias = attr_int(node, "antialias") != 0};
    return NULL;
}

// The axes that the scales, the sizes and the region are for.
struct resized_axes {
    int count, items[MAX_RANK];
};

static gdbg_status *read_axes(const struct node *node, int rank, struct resized_axes *out) {
    const struct attr *given = attr_list(node, "axes", ATTR_INT);
    bool seen[MAX_RANK] = {0};
    out->count = given->count ? given->count : rank;
    for (int i = 0; i < out->count; i++) {
        int axis = i;
        if (given->count) TRY(shape_axis(given->ints[i], rank, &axis));
        if (seen[axis]) return INVALID("axes has axis %d twice", axis);
        seen[axis] = true;
        out->items[i] = axis;
    }
    return NULL;
}

static gdbg_status *scale_axes(const float *scales, size_t count, const struct resized_axes *axes,
                               struct resize_plan *plan) {
    if (count != (size_t)axes->count) return INVALID("there are %zu scales for %d axes", count, axes->count);
    for (int i = 0; i < axes->count; i++) {
        int axis = axes->items[i];
        float size = scales[i] * (float)plan->shape.dims[axis];
        if (!(scales[i] > 0 && size < 0x1p31F))
            return INVALID("scales[%d] is %g, which cannot resize an axis of %" PRId64, i, scales[i],
                           plan->shape.dims[axis]);
        plan->axes[axis].scale = scales[i];
        if (scales[i] != 1) plan->shape.dims[axis] = (int64_t)size;
    }
    return NULL;
}

static gdbg_status *size_axes(const int64_t *sizes, int aspect, const struct resized_axes *axes,
                              struct resize_plan *plan) {
    float scales[MAX_RANK], common = aspect == NOT_LARGER ? INFINITY : 0;
    for (int i = 0; i < axes->count; i++) {
        int64_t original = plan->shape.dims[axes->items[i]];
        if (sizes[i] < 0 || sizes[i] > INT32_MAX || (sizes[i] && !original))
            return INVALID("sizes[%d] is %" PRId64 ", which cannot resize an axis of %" PRId64, i, sizes[i], original);
        scales[i] = original ? (float)sizes[i] / (float)original : 1;
        common = aspect == NOT_LARGER ? fminf(common, scales[i]) : fmaxf(common, scales[i]);
    }
    for (int i = 0; i < axes->count; i++) {
        int64_t *size = &plan->shape.dims[axes->items[i]];
        plan->axes[axes->items[i]].scale = aspect == STRETCH ? scales[i] : common;
        *size = aspect == STRETCH ? sizes[i] : (int64_t)fminf(roundf(common * (float)*size), 0x1p62F);
    }
    return NULL;
}

static gdbg_status *read_early_scales(const struct kernel_call *call, const struct resized_axes *axes,
                                      struct resize_plan *plan) {
    const struct attr *list = node_attr(call->node, "scales");
    if (call->in_count > 1) return scale_axes(call->in[1]->data, call->in[1]->count, axes, plan);
    if (list) return scale_axes(list->floats, (size_t)list->count, axes, plan);
    const float scales[] = {1, 1, attr_float(call->node, "height_scale"), attr_float(call->node, "width_scale")};
    return scale_axes(scales, ARRAY_SIZE(scales), axes, plan);
}

// An input that is empty counts as omitted.
static const gdbg_tensor *given_input(const struct kernel_call *call, int position) {
    const gdbg_tensor *input = onnx_input(call, position);
    return input && input->count ? input : NULL;
}

static gdbg_status *read_request(const struct kernel_call *call, const struct resized_axes *axes,
                                 struct resize_plan *plan) {
    const struct onnx_resize_attrs *attrs = call->params;
    const gdbg_tensor *region = given_input(call, 1), *scales = given_input(call, 2), *sizes = given_input(call, 3);
    if (!scales == !sizes) return INVALID("it needs either scales or sizes, but has %s", scales ? "both" : "neither");
    if (attrs->coordinates == CROP && region) {
        TRY(kernel_expect_shape(call, 1, SHAPE(2 * (int64_t)axes->count)));
        for (int i = 0; i < axes->count; i++) {
            plan->axes[axes->items[i]].start = (float)tensor_double_at(region, (size_t)i);
            plan->axes[axes->items[i]].end = (float)tensor_double_at(region, (size_t)axes->count + (size_t)i);
        }
    }
    if (scales) return scale_axes(scales->data, scales->count, axes, plan);
    if (sizes->count != (size_t)axes->count)
        return INVALID("there are %zu sizes for %d axes", sizes->count, axes->count);
    return size_axes(sizes->data, attrs->aspect, axes, plan);
}

gdbg_status *resize_plan_read(const struct kernel_call *call, struct resize_plan *out) {
    const struct shape *x = &call->in[0]->shape;
    struct resized_axes axes;
    *out = (struct resize_plan){((const struct onnx_resize_attrs *)call->params)->method, *x};
    for (int axis = 0; axis < x->rank; axis++) out->axes[axis] = (struct planned_axis){1, 0, 1};
    TRY(read_axes(call->node, x->rank, &axes));
    TRY(is_early(call->node) ? read_early_scales(call, &axes, out) : read_request(call, &axes, out));
    for (int i = 0; i < x->rank; i++) {
        struct planned_axis *axis = &out->axes[i];
        axis->changes = axis->scale != 1 || out->shape.dims[i] != x->dims[i] || axis->start != 0 || axis->end != 1;
        if (axis->changes && MAX(x->dims[i], out->shape.dims[i]) > INT32_MAX)
            return INVALID("resizing %s to %s needs too long an axis", SHAPE_TEXT(x), SHAPE_TEXT(&out->shape));
    }
    return NULL;
}

// ONNX's tests shrink to the fractional length that a scale gives. Growing goes by the whole one, as its text says.
static float corner_length(const struct planned_axis *axis, float original, float resized) {
    double exact = (double)axis->scale * original;
    return axis->scale < 1 && exact - resized > 1e-6 * resized ? (float)exact : resized;
}

static float position_of(int coordinates, const struct planned_axis *axis, float pixel) {
    float original = (float)axis->placed.original, resized = (float)axis->placed.resized, last = original - 1;
    float centre = (pixel + 0.5F) / axis->scale;
    switch (coordinates) {
    case HALF_PIXEL_SYMMETRIC: return original / 2 * (1 - resized / (axis->scale * original)) + centre - 0.5F;
    case PYTORCH_HALF_PIXEL: return resized > 1 ? centre - 0.5F : 0;
    case ALIGN_CORNERS: return resized > 1 ? pixel * last / (corner_length(axis, original, resized) - 1) : 0;
    case ASYMMETRIC: return pixel / axis->scale;
    case SHIFTED: return centre;
    case CROP:
        if (resized == 1) return 0.5F * (axis->start + axis->end) * last;
        return axis->start * last + pixel * (axis->end - axis->start) * last / (resized - 1);
    default: return centre - 0.5F;
    }
}

gdbg_status *resize_plan_place(const struct kernel_call *call, struct resize_plan *plan) {
    int coordinates = ((const struct onnx_resize_attrs *)call->params)->coordinates;
    for (int i = 0; i < plan->shape.rank; i++) {
        struct planned_axis *axis = &plan->axes[i];
        if (!axis->changes) continue;
        size_t original = (size_t)call->in[0]->shape.dims[i], resized = (size_t)plan->shape.dims[i];
        float *positions = NULL;
        TRY(SCRATCH(call, positions, resized));
        if (coordinates == CROP) TRY(SCRATCH(call, axis->outside, resized));
        axis->placed = (struct resize_axis){original, resized, 1 / axis->scale, positions};
        axis->rounding = is_early(call->node) && axis->scale < 1 ? ROUND_UP : plan->method.rounding;
        for (size_t pixel = 0; pixel < resized; pixel++) {
            positions[pixel] = position_of(coordinates, axis, (float)pixel);
            if (!axis->outside) continue;
            axis->outside[pixel] = !(positions[pixel] >= 0 && positions[pixel] <= (float)(original - 1));
            if (axis->outside[pixel]) positions[pixel] = 0;
        }
    }
    return NULL;
}
