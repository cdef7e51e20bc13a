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
