// Pooling and its gradients. Padding takes no part: a window is just its pixels inside the image.
#pragma once

#include "runtime/kernels/nn/windows.h"

// A row's `variant`: a set of these.
enum {
    POOLING_3D = 1,
    POOLING_GRAD = 2,
    POOLING_AVERAGE = 4,       // its gradient takes the images' shape in place of the images and the result
    POOLING_WINDOW_INPUTS = 8, // ksize and strides are the last inputs
    POOLING_ARGMAX = 16,
};

struct pooling_params {
    struct window_attrs attrs;
    bool index_has_batch; // an argmax counts from the first image, not from its own
    double lowest;        // the node's dtype's lowest finite value, if that is a 16-bit float; otherwise 0
};

struct pooling {
    struct windows windows;
    struct shape out_shape; // of the result, with its channels last
    bool across_channels;   // then `windows` has a line of one-channel pixels for each real pixel
    struct images images;
};

MUST_USE gdbg_status *pooling_prepare(struct kernel_setup *setup);
// Checks the inputs, reading no elements but those of lists of sizes.
MUST_USE gdbg_status *pooling_shapes(const struct kernel_call *call, struct pooling *out);

// Windows of one shape that follow each other along a line, as the typed loops see them.
struct pooling_run {
    const uint32_t *pixels; // the first window's, as indices into an image, in row-major order
    size_t pixel_count, channels;
    size_t length, step; // the number of windows, and the pixels from one to the next
    const void *image;
    void *image_grad;
    void *result; // the first window's pixel of the result, which a gradient only reads
    const void *result_grad;
    int64_t *argmax;    // likewise, or NULL
    size_t first_index; // the argmax of the image's first element
    double lowest;
};

typedef void pooling_fn(const struct pooling_run *run);

// A row's `data`.
struct pooling_loops {
    pooling_fn *spatial, *across_channels; // the second is NULL for ops that cannot
};

MUST_USE gdbg_status *pooling_compute(struct kernel_call *call);

// For MaxPoolGradWithArgmax, whose row has this as its `loop`: to[indices[i]] += from[i].
typedef void pooling_scatter_fn(void *to, const void *from, const int64_t *indices, size_t count);
MUST_USE gdbg_status *pooling_scatter_compute(struct kernel_call *call);
