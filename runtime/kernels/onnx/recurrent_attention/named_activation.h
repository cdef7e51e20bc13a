// Activations that an attribute names, as those of recurrent and fused ops do.
#pragma once

#include "runtime/kernels/kernel.h"

enum activation_function {
    ACTIVATION_AFFINE,
    ACTIVATION_CLIP,
    ACTIVATION_ELU,
    ACTIVATION_HARD_SIGMOID,
    ACTIVATION_LEAKY_RELU,
    ACTIVATION_RELU,
    ACTIVATION_SCALED_TANH,
    ACTIVATION_SIGMOID,
    ACTIVATION_SOFTPLUS,
    ACTIVATION_SOFTSIGN,
    ACTIVATION_TANH,
    ACTIVATION_THRESHOLDED_RELU,
};

struct named_activation {
    enum activation_function function;
    int parameter_count; // how many of the next two it uses
    float alpha, beta;
};

// With its default parameters. The name's case does not matter.
MUST_USE gdbg_status *activation_named(struct bytes name, struct named_activation *out);

// In place.
void activation_apply_f32(const struct named_activation *activation, float *values, size_t count);
void activation_apply_f64(const struct named_activation *activation, double *values, size_t count);
