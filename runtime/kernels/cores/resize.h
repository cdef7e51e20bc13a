// Resizing images on the CPU, and its gradient. Images count as [batch, height, width, channels], whatever their rank.
// So with the channels first, make each plane an image of one channel; and to resize more than two axes, take them two
// at a time. Positions are float32, as in the frameworks, since their rounding decides which pixels are read.
#pragma once

#include "runtime/kernels/cores/core.h"

enum resize_method {
    RESIZE_NEAREST,
    RESIZE_BILINEAR, // between the two pixels around a position; past the edge, the edge repeats
    RESIZE_BICUBIC,
    RESIZE_AREA,   // the mean of what lies from i * scale to (i + 1) * scale; it reads no positions
    RESIZE_FILTER, // drops taps past the edge and scales up the rest; a position past the edge gives 0
};

enum resize_rounding { ROUND_DOWN, ROUND_UP, ROUND_HALF_DOWN, ROUND_HALF_UP };

struct resize_axis {
    size_t original, resized; // from 1 to INT32_MAX
    float scale;              // original pixels for each resized one, for RESIZE_AREA and for antialiasing
    // Where each resized pixel lies in the original, whose pixel i is centred on i, or for RESIZE_FILTER on i + 0.5.
    // Except for RESIZE_FILTER they are finite, and less than 2^62 in size.
    const float *positions;
};

// "box", "triangle", "gaussian", "lanczos1", "lanczos3", "lanczos5", "keyscubic" or "mitchellcubic"; otherwise NULL.
const struct resize_filter *resize_filter_named(struct bytes name);

struct resize {
    enum resize_method method;
    size_t batch, channels;
    struct resize_axis y, x;

    enum resize_rounding rounding; // of RESIZE_NEAREST
    struct {
        double a;           // of Keys's kernel: mostly -0.5 or -0.75
        bool drops_outside; // taps past the edge are dropped and the rest scaled up; otherwise the edge repeats
        int phases;         // positions are rounded to this many steps between two pixels; 0 keeps them
    } cubic;
    const struct resize_filter *filter;
    bool antialias; // widens the filter by the scale, where that is above 1
};

// RESIZE_NEAREST copies elements of any dtype. The others take any real dtype, and give float32.
MUST_USE gdbg_status *resize_run(const struct core_env *env, const struct resize *resize, const gdbg_tensor *images,
                                 gdbg_tensor *resized);

// Adds to `images_grad`. For RESIZE_NEAREST both have one dtype, which COMBINE_ADD takes. For the others `resized_grad`
// is float32, and `images_grad` is that or float64.
MUST_USE gdbg_status *resize_gradient(const struct core_env *env, const struct resize *resize,
                                      const gdbg_tensor *resized_grad, gdbg_tensor *images_grad);
