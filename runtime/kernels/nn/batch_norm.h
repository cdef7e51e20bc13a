// The attributes and shapes of batch normalisation.
#pragma once

#include "runtime/kernels/nn/layout.h"

struct batch_norm_params {
    float epsilon;
    float average_factor; // the weight of this batch in the running statistics
    bool training, channels_first;
    bool scales; // false if the scale input is to be ignored
};

// The images as a matrix with a row for each pixel.
struct batch_norm {
    size_t pixels, channels;
};

// A row's `variant`, which says where its inputs are.
enum batch_norm_form { BATCH_NORM_FUSED, BATCH_NORM_FUSED_GRAD, BATCH_NORM_GLOBAL };

MUST_USE gdbg_status *batch_norm_prepare(struct kernel_setup *setup);
MUST_USE gdbg_status *batch_norm_shapes(const struct kernel_call *call, struct batch_norm *out);

// What back ends share of the fused ops.

enum { IN_X, IN_SCALE, IN_OFFSET, IN_MEAN, IN_VARIANCE };
enum { OUT_Y, OUT_RUNNING_MEAN, OUT_RUNNING_VARIANCE, OUT_MEAN, OUT_VARIANCE, OUT_UNUSED };

// Checks the shapes and calls one of the two with a `struct batch_norm`.
MUST_USE gdbg_status *batch_norm_fused(struct kernel_call *call, channels_last_fn *forward, channels_last_fn *gradient);

// Sets all outputs of the forward op but the first, by `measure` where they are the batch's own.
typedef gdbg_status *batch_statistics_fn(struct kernel_call *call, const struct batch_norm *shapes);
MUST_USE gdbg_status *batch_norm_output_statistics(struct kernel_call *call, const struct batch_norm *shapes,
                                                   batch_statistics_fn *measure);
// Sets all outputs of the gradient but the first to zeros.
MUST_USE gdbg_status *batch_norm_output_zero_gradients(struct kernel_call *call);
