// Batch normalisation of float32 or float64, in steps that a kernel puts together: measure the batch, average the
// running statistics, normalise. All tensors have the dtype of `x`, and those for channels have an element for each.
#pragma once

#include "runtime/kernels/cores/core.h"

struct batch_norm {
    const gdbg_tensor *x;
    // `x` counts as [outer, channels, inner]. With the channels last, `inner` is 1. To normalise each plane of each
    // image by itself, make `outer` 1 and count every plane as a channel.
    size_t outer, channels, inner;
    float epsilon;
    gdbg_tensor *mean, *variance;
    const gdbg_tensor *scale, *offset; // `scale` may be NULL for batch_norm_apply
};

// Sets `x` and its three sizes.
static inline struct batch_norm batch_norm_of(const gdbg_tensor *x, int channel_axis) {
    const struct shape *shape = &x->shape;
    return (struct batch_norm){x, shape_span(shape, 0, channel_axis), (size_t)shape->dims[channel_axis],
                               shape_span(shape, channel_axis + 1, shape->rank)};
}

// Fills `mean` and `variance`, which is the mean squared difference. With no pixels, both are NaN.
MUST_USE gdbg_status *batch_norm_measure(const struct core_env *env, const struct batch_norm *norm);

// new = weight * the batch's + (1 - weight) * old
struct running_statistics {
    float weight;
    bool unbiased;                              // the batch's variance counts n / (n - 1) times
    const gdbg_tensor *old_mean, *old_variance; // not read if the weight is 1
    gdbg_tensor *new_mean, *new_variance;
};
MUST_USE gdbg_status *batch_norm_average(const struct core_env *env, const struct batch_norm *norm,
                                         const struct running_statistics *running);

// out = (x - mean) / sqrt(variance + epsilon) * scale + offset. `out` may be `x`, which a failure leaves as it was.
MUST_USE gdbg_status *batch_norm_apply(const struct core_env *env, const struct batch_norm *norm, gdbg_tensor *out);

struct batch_norm_gradients {
    bool training; // the mean and the variance are the batch's own, and so depend on `x`
    const gdbg_tensor *dy;
    gdbg_tensor *x, *scale, *offset; // to fill; on the CPU the first may be `dy`, which a failure leaves as it was
};
MUST_USE gdbg_status *batch_norm_gradient(const struct core_env *env, const struct batch_norm *norm,
                                          const struct batch_norm_gradients *gradients);

// For the core's own files.
struct batch_norm_steps {
    __typeof__(batch_norm_measure) *measure;
    __typeof__(batch_norm_average) *average;
    __typeof__(batch_norm_apply) *apply;
    __typeof__(batch_norm_gradient) *gradient;
};
extern const struct batch_norm_steps batch_norm_steps_f32, batch_norm_steps_f64, batch_norm_steps_on_device;
