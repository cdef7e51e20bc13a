#include "runtime/kernels/onnx/signal_image/blend.h"

#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/kernel.h"
#include "runtime/tensor/convert.h"

#include <math.h>

gdbg_status *blend_widen(gdbg_tensor *x, gdbg_tensor **out) {
    if (!dtype_is_numeric(x->dtype) || x->dtype == DT_BOOL)
        return INVALID("%s cannot be interpolated; only the mode nearest takes it", dtype_name(x->dtype));
    return tensor_convert(x, dtype_is_complex(x->dtype) ? DT_COMPLEX128 : DT_FLOAT64, out);
}

void blend_narrow(gdbg_tensor *wide, gdbg_tensor *out) {
    if (dtype_is_integer(out->dtype)) {
        bool is_signed = dtype_kind(out->dtype) == KIND_SIGNED;
        double end = ldexp(1, (int)dtype_bits(out->dtype) - is_signed), largest = floor(nextafter(end, 0));
        double *values = wide->data;
        for (size_t i = 0; i < wide->count; i++) values[i] = fmin(fmax(rint(values[i]), is_signed ? -end : 0), largest);
    }
    convert_elements(out->data, out->dtype, wide->data, wide->dtype, wide->count);
}

// Each resized pixel has `taps` weights, for the original pixels from its `firsts` on.
struct axis_blend {
    const double *in;
    double *out, *weights;
    int64_t *firsts;
    size_t taps, original, resized, inner;
};

static void weigh_pixel(const struct resize *resize, double stretch, size_t pixel, const struct axis_blend *blend) {
    double position = resize->x.positions[pixel], total = 0, *weights = blend->weights + pixel * blend->taps;
    int64_t first = blend->firsts[pixel] = (int64_t)floor(position) + 1 - (int64_t)blend->taps / 2;
    for (size_t i = 0; i < blend->taps; i++) {
        int64_t at = first + (int64_t)i;
        double distance = fabs((double)at - position) / stretch;
        weights[i] = resize->method == RESIZE_BICUBIC ? cubic_weight(resize->cubic.a, distance) : fmax(1 - distance, 0);
        if (resize->cubic.drops_outside && (size_t)at >= blend->original) weights[i] = 0;
        total += weights[i];
    }
    for (size_t i = 0; i < blend->taps && total != 0; i++) weights[i] /= total;
}

static void blend_lines(void *context, struct tile tile) {
    const struct axis_blend blend = *(const struct axis_blend *)context;
    for (size_t line = tile.begin; line < tile.end; line++) {
        size_t pixel = line % blend.resized;
        const double *block = blend.in + line / blend.resized * blend.original * blend.inner;
        double *restrict to = blend.out + line * blend.inner;
        for (size_t i = 0; i < blend.inner; i++) to[i] = 0;
        for (size_t tap = 0; tap < blend.taps; tap++) {
            double weight = blend.weights[pixel * blend.taps + tap];
            int64_t at = blend.firsts[pixel] + (int64_t)tap;
            const double *from = block + MIN((size_t)MAX(at, 0), blend.original - 1) * blend.inner;
            for (size_t i = 0; weight != 0 && i < blend.inner; i++) to[i] += weight * from[i];
        }
    }
}

// The job has only the taps that have some weight.
static gdbg_status *launch(const struct core_env *env, const struct axis_blend *blend, const gdbg_tensor *in,
                           gdbg_tensor *out) {
    int64_t *starts = NULL, *sources = NULL, count = 0;
    TRY(SCRATCH(env, starts, blend->resized + 1));
    TRY(SCRATCH(env, sources, blend->resized * blend->taps));
    for (size_t pixel = 0; pixel < blend->resized; pixel++) {
        starts[pixel] = count;
        for (size_t tap = 0; tap < blend->taps; tap++) {
            blend->weights[count] = blend->weights[pixel * blend->taps + tap];
            sources[count] = MIN(MAX(blend->firsts[pixel] + (int64_t)tap, 0), (int64_t)blend->original - 1);
            count += blend->weights[count] != 0;
        }
    }
    starts[blend->resized] = count;
    return launch_blend(
        env->device, out, in,
        (struct blend_job){blend->original, blend->resized, blend->inner, starts, sources, blend->weights});
}

gdbg_status *blend_axis(const struct core_env *env, const struct resize *resize, const gdbg_tensor *in,
                        gdbg_tensor *out) {
    double stretch = resize->antialias ? fmax(resize->x.scale, 1) : 1;
    struct axis_blend blend = {in->data,
                               out->data,
                               .taps = 2 * (size_t)ceil(stretch * (resize->method == RESIZE_BICUBIC ? 2 : 1)),
                               resize->x.original,
                               resize->x.resized,
                               resize->channels * (dtype_is_complex(in->dtype) ? 2 : 1)};
    TRY(SCRATCH(env, blend.weights, blend.resized * blend.taps));
    TRY(SCRATCH(env, blend.firsts, blend.resized));
    for (size_t pixel = 0; pixel < blend.resized; pixel++) weigh_pixel(resize, stretch, pixel, &blend);
    if (env->device) return launch(env, &blend, in, out);
    parallel_for(env->pool, resize->batch * blend.resized, parallel_grain(blend.taps * (blend.inner + 4)), blend_lines,
                 &blend);
    return NULL;
}
