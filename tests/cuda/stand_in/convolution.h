// A convolution in cuDNN's terms, straight from its definition.
#pragma once

#include "tests/cuda/stand_in/gpu.h"

enum { X, W, Y };

// Axes are batch (for W, the channels of Y), channels, depth, height and width.
struct array {
    int64_t sizes[5], strides[5];
    void *elements;
};

struct convolution {
    enum dtype dtype;
    int written; // Y, or X or W for a gradient
    struct array arrays[3];
    int64_t paddings[3], strides[3], dilations[3];
};

// In elements.
int64_t array_span(const struct array *array);

// Takes a `struct convolution`. It does what an engine may that is not strict: an operand's NaN counts as 0, and a
// result that is not finite spoils the next.
void convolve(const void *context);
