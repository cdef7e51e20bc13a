// The inner loops of pooling, for images with their channels last.
#pragma once

#include "runtime/kernels/cores/pooling.h"

// Windows of one shape that follow each other along a line.
struct window_run {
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
    double divisor; // of an average
};

typedef void pooling_fn(const struct window_run *run);

// By kind. Those that make no sense are NULL.
struct pooling_loops {
    pooling_fn *forward[POOL_KINDS], *gradient[POOL_KINDS];
};
extern const struct pooling_loops pooling_loops_f32, pooling_loops_f64, pooling_loops_i32, pooling_loops_i64,
    pooling_loops_u64;
