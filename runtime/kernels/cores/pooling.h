// Pooling over 1 to 3 spatial axes, and its gradients. Padding holds no values: a window is its pixels inside the
// image.
#pragma once

#include "runtime/device/jobs.h"
#include "runtime/kernels/cores/core.h"
#include "runtime/kernels/cores/windows.h"

// The dtype is float32 or float64. For any maximum but POOL_MAX_TO_LAST, the CPU also takes int32, int64 and uint64.
struct pooling {
    enum pool_kind kind; // jobs.h says what each makes of a NaN; a device lacks POOL_MAX_TO_LAST
    bool counts_padding; // an average divides by the window's pixels in the padded image, not just in the image
    double lowest; // if negative, what POOL_MAX_OF_NUMBERS starts from in place of the dtype's lowest finite value
    gdbg_tensor *images, *results;
    // For POOL_MAX_FROM_FIRST on the CPU, NULL or room for the index of each result among the elements of `images`. If
    // the channels are last, indices may count from the start of each image instead.
    int64_t *argmax;
    bool argmax_within_image;
    struct windows windows; // with as many channels out as in
};

// Fills `results`. Checks that the images have fewer than 2^32 pixels each, and for POOL_MAX_FROM_FIRST that every
// window has one.
MUST_USE gdbg_status *pooling_run(const struct core_env *env, const struct pooling *pooling);

// Fills `images_grad`, for windows that are not dilated. POOL_AVERAGE reads neither `images` nor `results`, and takes
// no counted padding. POOL_MAX_FROM_FIRST reads `images`. POOL_MAX_TO_LAST reads both, and gives the whole gradient to
// every pixel that is close to its window's result. The other kinds have no gradient.
MUST_USE gdbg_status *pooling_gradient(const struct core_env *env, const struct pooling *pooling,
                                       gdbg_tensor *results_grad, gdbg_tensor *images_grad);
