#include "runtime/kernels/cores/resize_taps.h"

#include "runtime/kernels/cores/support.h"

#include <math.h>

static size_t clamp_pixel(int64_t pixel, size_t size) { return (size_t)MIN(MAX(pixel, 0), (int64_t)size - 1); }

size_t resize_nearest(const struct resize_axis *axis, enum resize_rounding rounding, size_t pixel) {
    float position = axis->positions[pixel], whole = floorf(position), fraction = position - whole;
    bool up = rounding == ROUND_HALF_UP     ? fraction >= 0.5F
              : rounding == ROUND_HALF_DOWN ? fraction > 0.5F
                                            : rounding == ROUND_UP && fraction > 0;
    return clamp_pixel((int64_t)whole + up, axis->original);
}

struct between resize_between(float position, size_t size) {
    float whole = floorf(position);
    return (struct between){clamp_pixel((int64_t)whole, size), clamp_pixel((int64_t)whole + (position > whole), size),
                            position - whole};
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

static struct tap *bicubic_taps(const struct resize *resize, const struct resize_axis *axis, size_t pixel,
                                struct tap *taps) {
    enum { TAPS = 4 };
    bool drops = resize->cubic.drops_outside;
    float position = axis->positions[pixel], whole = floorf(position), phases = (float)resize->cubic.phases, total = 0;
    double fraction = phases > 0 ? rintf((position - whole) * phases) / phases : position - whole;
    for (int i = 0; i < TAPS; i++) {
        int64_t wanted = (int64_t)whole + i - 1;
        taps[i] = (struct tap){clamp_pixel(wanted, axis->original),
                               resize_cubic_weight(resize->cubic.a, fabs(i - 1 - fraction))};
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

gdbg_status *resize_taps(const struct core_env *env, const struct resize *resize, const struct resize_axis *axis,
                         struct taps *out) {
    enum resize_method method = resize->method;
    if (method == RESIZE_FILTER) return filter_taps(env, resize, axis, out);
    // Areas lie end to end, and neighbours share at most one pixel.
    size_t most =
        method == RESIZE_AREA ? (size_t)ceilf((float)axis->resized * axis->scale) + axis->resized : 4 * axis->resized;
    TRY(SCRATCH(env, out->starts, axis->resized + 1));
    TRY(SCRATCH(env, out->items, most));
    struct tap *end = out->items;
    out->starts[0] = 0;
    for (size_t pixel = 0; pixel < axis->resized; pixel++) {
        switch (method) {
        case RESIZE_AREA: end = area_taps(axis, pixel, end); break;
        case RESIZE_BICUBIC: end = bicubic_taps(resize, axis, pixel, end); break;
        default: end = bilinear_taps(axis, pixel, end);
        }
        out->starts[pixel + 1] = (size_t)(end - out->items);
    }
    return NULL;
}
