// What ordinary and depthwise convolutions share with their gradients.
#pragma once

#include "runtime/kernels/nn/windows.h"

// A row's `variant`: a set of these.
enum {
    CONV_INPUT_GRAD = 1,
    CONV_FILTER_GRAD = 2,
    CONV_3D = 4,
    CONV_DEPTHWISE = 8,
    CONV_SHAPE_OF_TENSOR = 16, // the gradient's shape is given by a tensor that has it, not by a list of sizes
};

// The input that each form has at the same place. A gradient has only the shape of what it is taken for.
enum { CONV_IMAGES, CONV_FILTER, CONV_GRADIENT };

struct conv {
    struct windows windows;
    struct shape filter_shape;
    size_t taps; // of a window
    size_t groups, group_channels, group_out_channels;
};

MUST_USE gdbg_status *conv_prepare(struct kernel_setup *setup);

// Checks the inputs, reading no elements but those of a list of sizes.
MUST_USE gdbg_status *conv_shapes(const struct kernel_call *call, struct conv *out);

// A row's `loop`. It fills call->out[0], and sees images with their channels last and no tensor that is empty.
typedef gdbg_status *conv_fn(struct kernel_call *call, const struct conv *conv);
MUST_USE gdbg_status *conv_compute(struct kernel_call *call);

#define CONV_ROW(op, dtype, function, form) \
    { op, dtype, conv_compute, conv_prepare, .loop = (void (*)(void))(function), .variant = (form) }

MUST_USE gdbg_status *conv_input_grad(struct kernel_call *call, const struct conv *conv);

// Whether each window is one pixel and each pixel one window, which makes the images themselves a matrix of windows.
static inline bool conv_is_pointwise(const struct conv *conv) {
    for (const struct window_axis *axis = conv->windows.axes; axis < conv->windows.axes + SPATIAL_AXES; axis++) {
        if (axis->size != 1 || axis->stride != 1 || axis->in != axis->out) return false;
    }
    return true;
}
