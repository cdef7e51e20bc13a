// ImageProjectiveTransform, which Keras rotates, zooms and shifts with. Eight numbers map each pixel of the result to a
// point of the original.
#include "runtime/kernels/kernel.h"
#include "runtime/tensor/convert.h"

#include <math.h>

// What lies beyond the edges.
enum warp_fill { FILL_CONSTANT, FILL_NEAREST, FILL_REFLECT, FILL_WRAP };

struct warp_params {
    enum warp_fill fill;
    bool nearest;
};

static gdbg_status *warp_prepare(struct kernel_setup *setup) {
    static const char *const fills[] = {"CONSTANT", "NEAREST", "REFLECT", "WRAP"};
    struct bytes method = attr_string(setup->node, "interpolation"), fill = attr_string(setup->node, "fill_mode");
    struct warp_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->nearest = bytes_is(method, "NEAREST");
    if (!params->nearest && !bytes_is(method, "BILINEAR"))
        return INVALID("interpolation must be NEAREST or BILINEAR, not '%.*s'", BYTES_ARGS(method));
    for (size_t i = 0; i < ARRAY_SIZE(fills); i++) {
        params->fill = (enum warp_fill)i;
        if (bytes_is(fill, fills[i])) return NULL;
    }
    return INVALID("fill_mode must be CONSTANT, NEAREST, REFLECT or WRAP, not '%.*s'", BYTES_ARGS(fill));
}

struct image_warp {
    struct warp_params params;
    const gdbg_tensor *images, *transforms, *out; // all float32
    float outside;
};

static float bring_inside(enum warp_fill fill, float at, float size) {
    if (fill == FILL_CONSTANT) return at;
    if (size <= 1) return 0;
    if (fill == FILL_REFLECT) {
        at = fmodf(at, 2 * size);
        if (at < 0) at = at < -size ? at + 2 * size : -at - 1;
        if (at >= size) at = 2 * size - at - 1;
    } else if (fill == FILL_WRAP && (at < 0 || at > size - 1)) {
        at -= size * floorf(at / (size - 1));
    }
    return fminf(fmaxf(at, 0), size - 1);
}

// `channel` points at the first pixel of an image, and `y` and `x` are whole.
static float pixel_at(const struct image_warp *job, const float *channel, float y, float x) {
    const int64_t *dims = job->images->shape.dims;
    if (!(y >= 0 && y < (float)dims[1] && x >= 0 && x < (float)dims[2])) return job->outside;
    return channel[((int64_t)y * dims[2] + (int64_t)x) * dims[3]];
}

static float sample(const struct image_warp *job, const float *channel, float y, float x) {
    if (job->params.nearest) return pixel_at(job, channel, roundf(y), roundf(x));
    float top = floorf(y), left = floorf(x), rows[2];
    for (int i = 0; i < 2; i++) {
        rows[i] = (left + 1 - x) * pixel_at(job, channel, top + (float)i, left) +
                  (x - left) * pixel_at(job, channel, top + (float)i, left + 1);
    }
    return (top + 1 - y) * rows[0] + (y - top) * rows[1];
}

// Rows are numbered through the whole batch.
static void warp_rows(void *context, struct tile tile) {
    const struct image_warp *job = context;
    const struct shape *from = &job->images->shape, *shape = &job->out->shape;
    float *to = (float *)job->out->data + tile.begin * shape_span(shape, 2, 4);
    for (size_t row = tile.begin; row < tile.end; row++) {
        size_t which = row / (size_t)shape->dims[1];
        const float *image = (const float *)job->images->data + which * shape_span(from, 1, 4);
        const float *m = (const float *)job->transforms->data + which * 8 % job->transforms->count;
        for (int64_t column = 0; column < shape->dims[2]; column++) {
            float x = (float)column, y = (float)(row % (size_t)shape->dims[1]), depth = m[6] * x + m[7] * y + 1;
            float from_x = bring_inside(job->params.fill, (m[0] * x + m[1] * y + m[2]) / depth, (float)from->dims[2]);
            float from_y = bring_inside(job->params.fill, (m[3] * x + m[4] * y + m[5]) / depth, (float)from->dims[1]);
            for (int64_t c = 0; c < shape->dims[3]; c++)
                *to++ = depth == 0 ? job->outside : sample(job, image + c, from_y, from_x);
        }
    }
}

static gdbg_status *warped_shape(const struct kernel_call *call, struct shape *out) {
    TRY(kernel_expect_rank(call, 0, 4));
    *out = call->in[0]->shape;
    if (!shape_equal(&call->in[1]->shape, SHAPE(1, 8))) TRY(kernel_expect_shape(call, 1, SHAPE(out->dims[0], 8)));
    TRY(kernel_expect_shape(call, 2, SHAPE(2)));
    const int32_t *size = call->in[2]->data;
    if (size[0] <= 0 || size[1] <= 0) return INVALID("output_shape must be positive, but is [%d,%d]", size[0], size[1]);
    out->dims[1] = size[0];
    out->dims[2] = size[1];
    return NULL;
}

static gdbg_status *warp_compute(struct kernel_call *call) {
    AUTO(gdbg_tensor) images = NULL;
    AUTO(gdbg_tensor) warped = NULL;
    struct shape shape;
    double outside = 0;
    TRY(warped_shape(call, &shape));
    if (call->in_count > 3) TRY(kernel_double(call, 3, &outside));
    TRY(tensor_convert(call->in[0], DT_FLOAT32, &images));
    TRY(tensor_new(DT_FLOAT32, &shape, &warped));
    struct image_warp job = {*(const struct warp_params *)call->params, images, call->in[1], warped, (float)outside};
    size_t rows = warped->count ? shape_span(&shape, 0, 2) : 0;
    parallel_for(call->pool, rows, parallel_grain(16 * shape_span(&shape, 2, 4)), warp_rows, &job);
    return tensor_convert(warped, call->in[0]->dtype, &call->out[0]);
}

const struct kernel_def image_warp_kernels[] = {
    {"ImageProjectiveTransformV2", DT_ANY, warp_compute, warp_prepare},
    {"ImageProjectiveTransformV3", DT_ANY, warp_compute, warp_prepare},
    {0},
};
