// The steps that TensorFlow's optimiser fuses onto the end of a product, a convolution or a batch normalisation.
#pragma once

#include "runtime/kernels/kernel.h"

// A zeroed one does nothing.
struct fusion {
    bool adds_bias, normalises, adds_tensor;      // in this order, each with its own inputs
    double (*activation)(double x, double slope); // or NULL
    float epsilon, slope;
};

// Reads `fused_ops`, whose inputs must be the node's from `first` on. A node without that attribute fuses nothing.
MUST_USE gdbg_status *fusion_read(const struct node *node, int first, struct fusion *out);
// Adds one step, by the name that the optimiser gives it.
MUST_USE gdbg_status *fusion_add_step(struct fusion *fusion, struct bytes name);

// Changes output 0, which is float32 or float64 unless there is nothing to do.
MUST_USE gdbg_status *fusion_apply(struct kernel_call *call, const struct fusion *fusion, int first, int channel_axis);
