#include "runtime/kernels/image/resize.h"

#include <math.h>

// The params are an axis with only its flags set.
gdbg_status *resize_prepare(struct kernel_setup *setup) {
    struct resize_axis *flags = NULL;
    TRY(KERNEL_PARAMS(setup, flags));
    flags->align_corners = attr_bool(setup->node, "align_corners");
    flags->half_pixel_centers = attr_bool(setup->node, "half_pixel_centers");
    if (!flags->align_corners || !flags->half_pixel_centers) return NULL;
    return INVALID("align_corners and half_pixel_centers must not both be true");
}

static struct resize_axis axis_of(const struct kernel_call *call, int64_t original, int64_t resized) {
    struct resize_axis axis = *(const struct resize_axis *)call->params;
    int ends = axis.align_corners && original > 1 && resized > 1;
    axis.original = (size_t)original;
    axis.resized = (size_t)resized;
    axis.scale = (float)(original - ends) / (float)(resized - ends);
    return axis;
}

static gdbg_status *check_size(const char *name, const struct shape *images) {
    const int64_t *size = images->dims + 1;
    if (MIN(size[0], size[1]) > 0 && MAX(size[0], size[1]) <= INT32_MAX) return NULL;
    return INVALID("the %s height and width must be positive int32 values, but are %s", name,
                   SHAPE_TEXT(SHAPE(size[0], size[1])));
}

// Inputs 2 and 3 say how far the image is magnified and then moved, along y and x.
static gdbg_status *read_placement(const struct kernel_call *call, struct resize *resize) {
    TRY(kernel_expect_shape(call, 2, SHAPE(2)));
    TRY(kernel_expect_shape(call, 3, SHAPE(2)));
    const float *scales = call->in[2]->data, *translations = call->in[3]->data;
    for (int i = 0; i < 2; i++) {
        if (!(scales[i] > 0)) return INVALID("scale[%d] must be positive, but is %g", i, scales[i]);
        struct resize_axis *axis = i ? &resize->x : &resize->y;
        axis->scale = 1 / scales[i];
        axis->shift = -axis->scale * translations[i];
    }
    return NULL;
}

static gdbg_status *describe(const struct kernel_call *call, const struct shape *original, const struct shape *resized,
                             struct resize *out) {
    TRY(check_size("original", original));
    TRY(check_size("resized", resized));
    *out = (struct resize){(size_t)original->dims[0], (size_t)original->dims[3],
                           axis_of(call, original->dims[1], resized->dims[1]),
                           axis_of(call, original->dims[2], resized->dims[2])};
    return call->def->variant == RESIZE_FILTER ? read_placement(call, out) : NULL;
}

// The shape of input 0 with the height and width that input 1 holds.
static gdbg_status *read_size(const struct kernel_call *call, struct shape *shape) {
    TRY(kernel_expect_rank(call, 0, 4));
    TRY(kernel_expect_shape(call, 1, SHAPE(2)));
    const int32_t *size = call->in[1]->data;
    *shape = *SHAPE(call->in[0]->shape.dims[0], size[0], size[1], call->in[0]->shape.dims[3]);
    return NULL;
}

gdbg_status *resize_read(const struct kernel_call *call, struct resize *out, struct shape *shape) {
    TRY(read_size(call, shape));
    if (shape->dims[3] == 0) return INVALID("images of shape %s have no channels", SHAPE_TEXT(&call->in[0]->shape));
    return describe(call, &call->in[0]->shape, shape, out);
}

gdbg_status *resize_read_gradient(const struct kernel_call *call, struct resize *out, struct shape *shape) {
    const struct shape *resized = &call->in[0]->shape, *original = &call->in[1]->shape;
    if (call->def->variant == RESIZE_NEAREST) {
        TRY(read_size(call, shape));
    } else {
        TRY(kernel_expect_rank(call, 0, 4));
        TRY(kernel_expect_rank(call, 1, 4));
        *shape = *SHAPE(resized->dims[0], original->dims[1], original->dims[2], resized->dims[3]);
    }
    return describe(call, shape, resized, out);
}

static size_t clamp_pixel(int64_t pixel, size_t size) { return (size_t)MIN(MAX(pixel, 0), (int64_t)size - 1); }

size_t resize_nearest(const struct resize_axis *axis, size_t pixel) {
    float position = ((float)pixel + (axis->half_pixel_centers ? 0.5F : 0)) * axis->scale;
    return clamp_pixel((int64_t)(axis->align_corners ? roundf(position) : position), axis->original);
}

static float position_of(const struct resize_axis *axis, size_t pixel) {
    return axis->half_pixel_centers ? ((float)pixel + 0.5F) * axis->scale - 0.5F : (float)pixel * axis->scale;
}

struct between resize_between(float position, size_t size) {
    float whole = floorf(position);
    return (struct between){clamp_pixel((int64_t)whole, size), clamp_pixel((int64_t)whole + (position > whole), size),
                            position - whole};
}

struct between resize_bilinear(const struct resize_axis *axis, size_t pixel) {
    return resize_between(position_of(axis, pixel), axis->original);
}

// Each of these writes the taps of one pixel and returns the place after them.

static struct tap *bilinear_taps(const struct resize_axis *axis, size_t pixel, struct tap *taps) {
    struct between between = resize_bilinear(axis, pixel);
    *taps++ = (struct tap){between.lower, 1 - between.fraction};
    *taps++ = (struct tap){between.upper, between.fraction};
    return taps;
}

float resize_cubic_weight(double a, double distance) {
    if (distance <= 1) return (float)(((a + 2) * distance - (a + 3)) * distance * distance + 1);
    return (float)(((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a);
}

// With half-pixel centres, taps past the edge are dropped and the rest scaled up; otherwise the edge repeats.
static struct tap *bicubic_taps(const struct resize_axis *axis, size_t pixel, struct tap *taps) {
    enum { TAPS = 4, PHASES = 1024 }; // TensorFlow tabulates the kernel at this many points between pixels
    bool drops = axis->half_pixel_centers;
    float position = position_of(axis, pixel), whole = floorf(position), total = 0;
    double fraction = rintf((position - whole) * PHASES) / PHASES;
    for (int i = 0; i < TAPS; i++) {
        int64_t wanted = (int64_t)whole + i - 1;
        taps[i] = (struct tap){clamp_pixel(wanted, axis->original),
                               resize_cubic_weight(drops ? -0.5 : -0.75, fabs(i - 1 - fraction))};
        if (drops && (int64_t)taps[i].pixel != wanted) taps[i].weight = 0;
        total += taps[i].weight;
    }
    for (int i = 0; i < TAPS && drops && total != 0; i++) taps[i].weight *= 1 / total;
    return taps + TAPS;
}

static struct tap *area_taps(const struct resize_axis *axis, size_t pixel, struct tap *taps) {
    float begin = (float)pixel * axis->scale, end = (float)(pixel + 1) * axis->scale;
    for (int64_t i = (int64_t)begin; i < (int64_t)ceilf(end); i++) {
        bool holds_all = (float)i < begin && (float)(i + 1) > end;
        float covered = holds_all ? axis->scale : fminf((float)(i + 1), end) - fmaxf((float)i, begin);
        *taps++ = (struct tap){clamp_pixel(i, axis->original), covered / axis->scale};
    }
    return taps;
}

gdbg_status *resize_taps(struct kernel_call *call, const struct resize_axis *axis, struct taps *out) {
    enum resize_method method = (enum resize_method)call->def->variant;
    if (method == RESIZE_FILTER) return filter_taps(call, axis, out);
    // Areas lie end to end, and neighbours share at most one pixel.
    size_t most =
        method == RESIZE_AREA ? (size_t)ceilf((float)axis->resized * axis->scale) + axis->resized : 4 * axis->resized;
    TRY(SCRATCH(call, out->starts, axis->resized + 1));
    TRY(SCRATCH(call, out->items, most));
    struct tap *end = out->items;
    out->starts[0] = 0;
    for (size_t pixel = 0; pixel < axis->resized; pixel++) {
        switch (method) {
        case RESIZE_AREA: end = area_taps(axis, pixel, end); break;
        case RESIZE_BICUBIC: end = bicubic_taps(axis, pixel, end); break;
        default: end = bilinear_taps(axis, pixel, end);
        }
        out->starts[pixel + 1] = (size_t)(end - out->items);
    }
    return NULL;
}
