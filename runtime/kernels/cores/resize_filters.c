// The taps of RESIZE_FILTER.
#include "runtime/kernels/cores/resize_taps.h"
#include "runtime/kernels/cores/support.h"

#include <float.h>
#include <math.h>

// Each of these gives the weight of a pixel at a distance of `x`, which is not negative.

static double box(double x, double radius) { return x == radius / 2 ? 0.5 : x < radius / 2; }
static double triangle(double x, double radius) { return MAX(radius - x, 0); }
static double gaussian(double x, double radius) { return x < radius ? exp(-2 * x * x) : 0; }

static double lanczos(double x, double radius) {
    if (x > radius) return 0;
    return x <= 1e-3 ? 1 : radius * sin(M_PI * x) * sin(M_PI * x / radius) / (M_PI * M_PI * x * x);
}

static double keys_cubic(double x, double radius) { return x < radius ? resize_cubic_weight(-0.5, x) : 0; }

static double mitchell_cubic(double x, double radius) {
    if (x >= radius) return 0;
    return x >= 1 ? ((-7.0 / 18 * x + 2) * x - 10.0 / 3) * x + 16.0 / 9 : (7.0 / 6 * x - 2) * x * x + 8.0 / 9;
}

static const struct resize_filter {
    const char *name;
    double (*weight)(double x, double radius);
    float radius;
} filters[] = {
    {"box", box, 1},
    {"triangle", triangle, 1},
    {"gaussian", gaussian, 1.5F},
    {"lanczos1", lanczos, 1},
    {"lanczos3", lanczos, 3},
    {"lanczos5", lanczos, 5},
    {"keyscubic", keys_cubic, 2},
    {"mitchellcubic", mitchell_cubic, 2},
};

// Taps past the edge are dropped and the rest scaled up. `spread` widens the filter.
static struct tap *taps_around(const struct resize_filter *filter, float centre, float spread, size_t size,
                               struct tap *taps) {
    if (!(centre >= 0 && centre <= (float)size)) return taps;
    float reach = filter->radius * spread, total = 0;
    size_t first = (size_t)fmaxf(ceilf(centre - reach - 0.5F), 0);
    size_t end = MIN((size_t)fminf(floorf(centre + reach - 0.5F) + 1, (float)size), size),
           count = end - MIN(first, end);
    for (size_t i = 0; i < count; i++) {
        float distance = fabsf(((float)(first + i) + 0.5F - centre) * (1 / spread));
        taps[i] = (struct tap){first + i, (float)filter->weight(distance, filter->radius)};
        total += taps[i].weight;
    }
    if (fabsf(total) < 1000 * FLT_MIN) return taps;
    for (size_t i = 0; i < count; i++) taps[i].weight *= 1 / total;
    return taps + count;
}

const struct resize_filter *resize_filter_named(struct bytes name) {
    for (const struct resize_filter *filter = filters; filter < filters + ARRAY_SIZE(filters); filter++) {
        if (bytes_is(name, filter->name)) return filter;
    }
    return NULL;
}

gdbg_status *filter_taps(const struct core_env *env, const struct resize *resize, const struct resize_axis *axis,
                         struct taps *out) {
    const struct resize_filter *filter = resize->filter;
    float spread = resize->antialias ? fmaxf(axis->scale, 1) : 1;
    // Rounding moves either end by at most a pixel in every 2^23.
    double widest = 2.0 * filter->radius * spread + 3 + (double)axis->original * 0x1p-20;
    TRY(SCRATCH(env, out->starts, axis->resized + 1));
    TRY(SCRATCH(env, out->items, axis->resized * (size_t)fmin(widest, (double)axis->original)));
    struct tap *end = out->items;
    out->starts[0] = 0;
    for (size_t pixel = 0; pixel < axis->resized; pixel++) {
        end = taps_around(filter, axis->positions[pixel], spread, axis->original, end);
        out->starts[pixel + 1] = (size_t)(end - out->items);
    }
    return NULL;
}
