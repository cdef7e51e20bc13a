// Which pixels of the original each resized pixel is made from.
#pragma once

#include "runtime/kernels/cores/resize.h"

size_t resize_nearest(const struct resize_axis *axis, enum resize_rounding rounding, size_t pixel);

// A point between two neighbouring pixels, which are the same one if it is whole or past an edge.
struct between {
    size_t lower, upper;
    float fraction;
};
struct between resize_between(float position, size_t size);

static inline struct between resize_bilinear(const struct resize_axis *axis, size_t pixel) {
    return resize_between(axis->positions[pixel], axis->original);
}

static inline float interpolate(float a, float b, float fraction) { return a + (b - a) * fraction; }

// Keys's cubic convolution kernel, for distances up to 2.
float resize_cubic_weight(double a, double distance);

// Resized pixel i is the weighted sum of items[starts[i]] to items[starts[i + 1] - 1].
struct taps {
    size_t *starts;
    struct tap {
        size_t pixel;
        float weight;
    } * items;
};
// For any method but the nearest pixel. They are in the scratch space.
MUST_USE gdbg_status *resize_taps(const struct core_env *env, const struct resize *resize,
                                  const struct resize_axis *axis, struct taps *out);
// The part of that for RESIZE_FILTER.
MUST_USE gdbg_status *filter_taps(const struct core_env *env, const struct resize *resize,
                                  const struct resize_axis *axis, struct taps *out);

// resize_run and resize_gradient, for RESIZE_NEAREST and tensors that are not empty.
MUST_USE __typeof__(resize_run) resize_pick;
MUST_USE __typeof__(resize_gradient) resize_add_back;
