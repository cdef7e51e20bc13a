// Convolution over 1 to 3 spatial axes, and its two gradients. The one for the images is the transposed convolution.
// Padding is real zeros, so an infinite weight over it gives NaN.
//
//   struct conv conv = {GOAL_RESULTS, FILTER_OIHW, groups, .images = x, .filter = w, .bias = b};
//   TRY(windows_place(&plan, &x->shape, w->shape.dims[0], &conv.windows));
//   TRY(kernel_output(call, 0, &conv.windows.out_shape));
//   conv.results = call->out[0];
//   return conv_run(CORE_ENV(call), &conv);
#pragma once

#include "runtime/device/jobs.h"
#include "runtime/kernels/cores/core.h"
#include "runtime/kernels/cores/epilogue.h"
#include "runtime/kernels/cores/windows.h"

enum filter_order {
    FILTER_HWIO, // [spatial..., channels / groups, out_channels]
    FILTER_OIHW, // [out_channels, channels / groups, spatial...]
};

// The dtype is float32 or float64; without `depthwise`, the CPU also takes int32. A device also takes 16-bit floats.
struct conv {
    // The operand to fill from the other two. For GOAL_IMAGES and GOAL_FILTER, `results` holds their gradient.
    enum conv_goal goal;
    enum filter_order filter_order;
    size_t groups; // divides both numbers of channels
    // Asks for the loops that suit a group for each channel, on 1 or 2 spatial axes. They differ from the others in one
    // way: for GOAL_IMAGES, a window that a pixel lacks counts as a gradient of zero, which an infinite weight spoils.
    bool depthwise;
    gdbg_tensor *images, *filter, *results;
    const gdbg_tensor *bias; // NULL, or a value to add to each channel of the goal, which is not the filter
    struct windows windows;
    const struct epilogue *epilogue; // NULL, or one that conv_takes_epilogue agrees to
};

// It checks the addend's shape, and needs no `results`.
bool conv_takes_epilogue(const struct core_env *env, const struct conv *conv);

MUST_USE gdbg_status *conv_run(const struct core_env *env, const struct conv *conv);
