// Batch normalisation and its gradient, vectorised over the channels.
#include "runtime/kernels/nn/batch_norm.h"
#include "runtime/kernels/nn/batch_norm_formulas.h"
#include "runtime/kernels/nn/tables.h"

// The fused ops keep their statistics in float32 whatever the images are.
#define HAS_FUSED_OPS ELEM_JOIN(HAS_FUSED_OPS, ELEM)
#define HAS_FUSED_OPS_f32 1
#define HAS_FUSED_OPS_f64 0

// out = (x - mean) * factor + offset, with a value of each for each channel. `out` may be `x`.
struct normalisation {
    const elem *x, *mean, *factor, *offset;
    elem *out;
    size_t channels;
};

CPU_CLONES static void normalise_pixels(void *context, struct tile tile) {
    const struct normalisation job = *(const struct normalisation *)context;
    for (size_t at = tile.begin * job.channels; at < tile.end * job.channels; at += job.channels) {
        const elem *x = job.x + at;
        elem *out = job.out + at;
        INDEPENDENT_ITERATIONS
        for (size_t i = 0; i < job.channels; i++) out[i] = normalised(x[i], job.mean[i], job.factor[i], job.offset[i]);
    }
}

// scale / sqrt(variance + epsilon); a NULL scale is ones.
CPU_CLONES static void find_factors(elem *restrict factors, const elem *scale, const elem *variance, elem epsilon,
                                    size_t channels) {
    for (size_t i = 0; i < channels; i++) factors[i] = inverse_deviation(variance[i], epsilon);
    for (size_t i = 0; scale && i < channels; i++) factors[i] *= scale[i];
}

struct channel_inputs {
    const elem *mean, *variance, *scale, *offset;
};

// Makes output 0 from input 0. Nothing may fail after it.
static gdbg_status *normalise(struct kernel_call *call, const struct batch_norm *shapes, struct channel_inputs inputs) {
    const struct batch_norm_params *params = call->params;
    elem *factors = NULL;
    TRY(SCRATCH(call, factors, shapes->channels));
    find_factors(factors, params->scales ? inputs.scale : NULL, inputs.variance, params->epsilon, shapes->channels);
    TRY(kernel_output_in_place(call, 0, &call->in[0]->shape, 1));
    struct normalisation job = {call->in[0]->data, inputs.mean,        factors,
                                inputs.offset,     call->out[0]->data, shapes->channels};
    if (shapes->channels)
        parallel_for(call->pool, shapes->pixels, parallel_grain(shapes->channels), normalise_pixels, &job);
    return NULL;
}

static gdbg_status *global_compute(struct kernel_call *call) {
    struct batch_norm shapes;
    TRY(batch_norm_shapes(call, &shapes));
    gdbg_tensor *const *in = call->in;
    return normalise(call, &shapes, (struct channel_inputs){in[1]->data, in[2]->data, in[4]->data, in[3]->data});
}

#if HAS_FUSED_OPS
enum { MOST_PARTIAL_SUMS = 16 };

// For each channel, the sum over all pixels of (a - a_center) * (b - b_center). A NULL `b` counts as ones.
struct summation {
    const elem *a, *a_center, *b, *b_center;
    size_t channels, grain;
    double *partial_sums; // [tile][channel], spaced by `stride`
    size_t stride;
};

CPU_CLONES static void sum_pixels(void *context, struct tile tile) {
    const struct summation job = *(const struct summation *)context;
    double *sums = job.partial_sums + tile.begin / job.grain * job.stride;
    for (size_t at = tile.begin * job.channels; at < tile.end * job.channels; at += job.channels) {
        if (job.b) {
            for (size_t i = 0; i < job.channels; i++)
                sums[i] += (job.a[at + i] - job.a_center[i]) * (job.b[at + i] - job.b_center[i]);
        } else {
            for (size_t i = 0; i < job.channels; i++) sums[i] += job.a[at + i];
        }
    }
}

static gdbg_status *sum_channels(struct kernel_call *call, const struct batch_norm *shapes, struct summation job,
                                 elem *sums) {
    job.channels = shapes->channels;
    job.stride = shapes->channels + 16; // tiles share no cache line
    job.grain = MAX(parallel_grain(shapes->channels), CEIL_DIV(shapes->pixels, MOST_PARTIAL_SUMS));
    size_t tiles = CEIL_DIV(shapes->pixels, job.grain);
    TRY(SCRATCH_ZEROED(call, job.partial_sums, tiles * job.stride));
    parallel_for(call->pool, shapes->pixels, job.grain, sum_pixels, &job);
    for (size_t i = 0; i < shapes->channels; i++) {
        double sum = 0;
        for (size_t tile = 0; tile < tiles; tile++) sum += job.partial_sums[tile * job.stride + i];
        sums[i] = (elem)sum;
    }
    return NULL;
}

// The running variance is unbiased; the one that normalises is not. Empty images give NaN for all four.
static gdbg_status *output_statistics(struct kernel_call *call, const struct batch_norm *shapes) {
    const struct batch_norm_params *params = call->params;
    for (int slot = OUT_RUNNING_MEAN; slot <= OUT_VARIANCE; slot++)
        TRY(kernel_output(call, slot, &call->in[IN_SCALE]->shape));
    const elem *x = call->in[IN_X]->data, count = (elem)shapes->pixels, weight = params->average_factor;
    elem *mean = call->out[OUT_MEAN]->data, *variance = call->out[OUT_VARIANCE]->data;
    TRY(sum_channels(call, shapes, (struct summation){x}, mean));
    for (size_t i = 0; i < shapes->channels; i++) mean[i] /= count;
    TRY(sum_channels(call, shapes, (struct summation){x, mean, x, mean}, variance));
    const elem *old_mean = call->in[IN_MEAN]->data, *old_variance = call->in[IN_VARIANCE]->data;
    elem *new_mean = call->out[OUT_RUNNING_MEAN]->data, *new_variance = call->out[OUT_RUNNING_VARIANCE]->data;
    for (size_t i = 0; i < shapes->channels; i++) {
        variance[i] /= count;
        new_mean[i] = running_average(mean[i], 1, weight, old_mean, i);
        new_variance[i] = running_average(variance[i], unbiasing(count), weight, old_variance, i);
    }
    return NULL;
}

static gdbg_status *fused(struct kernel_call *call, const void *geometry) {
    TRY(batch_norm_output_statistics(call, geometry, output_statistics));
    return normalise(call, geometry,
                     (struct channel_inputs){call->out[OUT_MEAN]->data, call->out[OUT_VARIANCE]->data,
                                             call->in[IN_SCALE]->data, call->in[IN_OFFSET]->data});
}

// out = (dy - mean_dy - (x - mean) * slope) * factor in training, and otherwise dy * factor. `out` may be `dy`.
struct backpropagation {
    const elem *dy, *x, *mean;
    elem *factor, *mean_dy, *slope, *out;
    size_t channels;
    bool training;
};

CPU_CLONES static void backpropagate_pixels(void *context, struct tile tile) {
    const struct backpropagation job = *(const struct backpropagation *)context;
    for (size_t at = tile.begin * job.channels; at < tile.end * job.channels; at += job.channels) {
        const elem *dy = job.dy + at, *x = job.x + at;
        elem *out = job.out + at;
        if (job.training) {
            INDEPENDENT_ITERATIONS
            for (size_t i = 0; i < job.channels; i++)
                out[i] = backpropagated(dy[i] - job.mean_dy[i], x[i] - job.mean[i], job.slope[i], job.factor[i]);
        } else {
            for (size_t i = 0; i < job.channels; i++) out[i] = dy[i] * job.factor[i];
        }
    }
}

static gdbg_status *fused_grad(struct kernel_call *call, const void *geometry) {
    const struct batch_norm_params *params = call->params;
    const struct batch_norm *shapes = geometry;
    const gdbg_tensor *dy = call->in[0], *scale = call->in[2];
    TRY(batch_norm_output_zero_gradients(call));
    if (dy->count == 0) return kernel_output(call, 0, &dy->shape);

    struct backpropagation job = {dy->data, call->in[1]->data, call->in[3]->data, .channels = shapes->channels,
                                  .training = params->training};
    const elem *variance = call->in[4]->data, *zeros = NULL, count = (elem)shapes->pixels;
    elem *scale_grad = call->out[1]->data, *offset_grad = call->out[2]->data;
    TRY(SCRATCH_ZEROED(call, zeros, job.channels));
    TRY(SCRATCH(call, job.factor, 3 * job.channels));
    job.mean_dy = job.factor + job.channels;
    job.slope = job.mean_dy + job.channels;
    TRY(sum_channels(call, shapes, (struct summation){job.dy}, offset_grad));
    TRY(sum_channels(call, shapes, (struct summation){job.dy, zeros, job.x, job.mean}, scale_grad));
    find_factors(job.factor, NULL, variance, params->epsilon, job.channels);
    for (size_t i = 0; i < job.channels; i++) {
        job.mean_dy[i] = offset_grad[i] / count;
        job.slope[i] = variance_slope(job.factor[i], scale_grad[i], count);
        scale_grad[i] *= job.factor[i];
        job.factor[i] *= ((const elem *)scale->data)[i];
    }
    TRY(kernel_output_in_place(call, 0, &dy->shape, 1));
    job.out = call->out[0]->data;
    parallel_for(call->pool, shapes->pixels, parallel_grain(job.channels), backpropagate_pixels, &job);
    return NULL;
}

static gdbg_status *fused_compute(struct kernel_call *call) { return batch_norm_fused(call, fused, fused_grad); }
#endif

const struct kernel_def TYPED(batch_norm_kernels)[] = {
    {"BatchNormWithGlobalNormalization", ELEM_DTYPE, global_compute, batch_norm_prepare, .variant = BATCH_NORM_GLOBAL},
#if HAS_FUSED_OPS
    {"FusedBatchNorm", ELEM_DTYPE, fused_compute, batch_norm_prepare, .variant = BATCH_NORM_FUSED},
    {"FusedBatchNormV2", ELEM_DTYPE, fused_compute, batch_norm_prepare, .variant = BATCH_NORM_FUSED},
    {"FusedBatchNormV3", ELEM_DTYPE, fused_compute, batch_norm_prepare, .variant = BATCH_NORM_FUSED},
    {"FusedBatchNormGrad", ELEM_DTYPE, fused_compute, batch_norm_prepare, .variant = BATCH_NORM_FUSED_GRAD},
    {"FusedBatchNormGradV2", ELEM_DTYPE, fused_compute, batch_norm_prepare, .variant = BATCH_NORM_FUSED_GRAD},
    {"FusedBatchNormGradV3", ELEM_DTYPE, fused_compute, batch_norm_prepare, .variant = BATCH_NORM_FUSED_GRAD},
#endif
    {0},
};
