// The geometry of resizing a batch of images, which are [batch, height, width, channels]: which pixels of the original
// each pixel of the result is made from. Positions are reckoned in float32, as TensorFlow does, since their rounding
// decides which pixels those are.
#pragma once

#include "runtime/kernels/kernel.h"

enum resize_method { RESIZE_NEAREST, RESIZE_BILINEAR, RESIZE_BICUBIC, RESIZE_AREA, RESIZE_FILTER };

struct resize_axis {
    size_t original, resized;
    float scale; // original pixels for each resized one
    float shift; // of RESIZE_FILTER: where the resized image begins in the original
    bool align_corners, half_pixel_centers;
};

struct resize {
    size_t batch, channels;
    struct resize_axis y, x;
};

// The `prepare` of every resizing op; a row's `variant` is its method.
MUST_USE gdbg_status *resize_prepare(struct kernel_setup *setup);

// For an op that takes images and a size. Gives the shape of its output.
MUST_USE gdbg_status *resize_read(const struct kernel_call *call, struct resize *out, struct shape *shape);
// For the gradient of such an op, which has the original images' shape.
MUST_USE gdbg_status *resize_read_gradient(const struct kernel_call *call, struct resize *out, struct shape *shape);

static inline bool resize_keeps_size(const struct resize *resize) {
    return resize->y.original == resize->y.resized && resize->x.original == resize->x.resized;
}

size_t resize_nearest(const struct resize_axis *axis, size_t pixel);

// A point between two neighbouring pixels, which are the same one if it is whole or past an edge.
struct between {
    size_t lower, upper;
    float fraction;
};
struct between resize_between(float position, size_t size);
struct between resize_bilinear(const struct resize_axis *axis, size_t pixel);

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
// For any method but the nearest pixel. They are in the call's scratch space.
MUST_USE gdbg_status *resize_taps(struct kernel_call *call, const struct resize_axis *axis, struct taps *out);
// The part of that for RESIZE_FILTER.
MUST_USE gdbg_status *filter_taps(struct kernel_call *call, const struct resize_axis *axis, struct taps *out);
