// The ways in which the CPU computes a convolution. They take no empty operand.
#pragma once

#include "runtime/kernels/cores/conv.h"
#include "runtime/kernels/cores/support.h"

struct conv_task {
    enum conv_goal goal;
    enum dtype dtype;
    const struct windows *windows;
    size_t taps; // of a window
    size_t groups, group_channels, group_out_channels;
    const gdbg_tensor *images, *filter, *results;
    enum filter_order filter_order;
};

// These take images with their channels last, whatever the windows say. Only the first takes an OIHW filter, and
// only for the results.
typedef gdbg_status *conv_fn(const struct core_env *env, const struct conv_task *conv);
MUST_USE conv_fn conv_multiply_windows; // for the results or the filter
MUST_USE conv_fn conv_input_grad;
MUST_USE conv_fn conv_depthwise_f32, conv_depthwise_f64;
