// Batch normalisation and its gradient on the CPU. The loops for pixels are vectorised over the channels, and those for
// planes, which have the `inner` elements of one channel, along the plane.
#include "runtime/kernels/cores/batch_norm.h"
#include "runtime/kernels/cores/batch_norm_formulas.h"
#include "runtime/kernels/cores/support.h"

// Runs one of two loops over all of `x`.
static void for_all(const struct core_env *env, const struct batch_norm *norm, tile_fn *pixels, tile_fn *planes,
                    void *job) {
    if (norm->inner == 1)
        parallel_for(env->pool, norm->outer, parallel_grain(norm->channels), pixels, job);
    else
        parallel_for(env->pool, norm->outer * norm->channels, parallel_grain(norm->inner), planes, job);
}

// out = (x - mean) * factor + offset, with a value of each for each channel. `out` may be `x`.
struct normalisation {
    const elem *x, *mean, *factor, *offset;
    elem *out;
    size_t channels, inner;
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

CPU_CLONES static void normalise_planes(void *context, struct tile tile) {
    const struct normalisation job = *(const struct normalisation *)context;
    for (size_t plane = tile.begin; plane < tile.end; plane++) {
        size_t channel = plane % job.channels;
        const elem *x = job.x + plane * job.inner;
        elem *out = job.out + plane * job.inner;
        elem mean = job.mean[channel], factor = job.factor[channel], offset = job.offset[channel];
        INDEPENDENT_ITERATIONS
        for (size_t i = 0; i < job.inner; i++) out[i] = normalised(x[i], mean, factor, offset);
    }
}

// scale / sqrt(variance + epsilon); a NULL scale is ones.
CPU_CLONES static void find_factors(elem *restrict factors, const elem *scale, const elem *variance, elem epsilon,
                                    size_t channels) {
    for (size_t i = 0; i < channels; i++) factors[i] = inverse_deviation(variance[i], epsilon);
    for (size_t i = 0; scale && i < channels; i++) factors[i] *= scale[i];
}

static gdbg_status *apply(const struct core_env *env, const struct batch_norm *norm, gdbg_tensor *out) {
    elem *factors = NULL;
    TRY(SCRATCH(env, factors, norm->channels));
    find_factors(factors, norm->scale ? norm->scale->data : NULL, norm->variance->data, norm->epsilon, norm->channels);
    struct normalisation job = {norm->x->data, norm->mean->data, factors,    norm->offset->data,
                                out->data,     norm->channels,   norm->inner};
    for_all(env, norm, normalise_pixels, normalise_planes, &job);
    return NULL;
}

enum { MOST_PARTIAL_SUMS = 16, LANES = 16 };

// For each channel, the sum over all pixels of (a - a_center) * (b - b_center). A NULL `b` counts as ones.
struct summation {
    const elem *a, *a_center, *b, *b_center;
    size_t channels, inner, grain;
    double *partial_sums; // [tile of pixels, or image][channel], spaced by `stride`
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

// `has_b` is a constant.
static ALWAYS_INLINE double sum_plane(const struct summation *job, size_t plane, bool has_b) {
    size_t channel = plane % job->channels, count = job->inner, at = 0;
    const elem *a = job->a + plane * count, *b = has_b ? job->b + plane * count : a;
    elem a_center = has_b ? job->a_center[channel] : 0, b_center = has_b ? job->b_center[channel] : 0;
    double lanes[LANES] = {0}, sum = 0;
    for (; at + LANES <= count; at += LANES) {
#pragma GCC unroll 1 // unrolled, it would not be vectorised
        for (size_t i = 0; i < LANES; i++)
            lanes[i] += has_b ? (a[at + i] - a_center) * (b[at + i] - b_center) : a[at + i];
    }
    for (; at < count; at++) sum += has_b ? (a[at] - a_center) * (b[at] - b_center) : a[at];
    for (size_t i = 0; count >= LANES && i < LANES; i++) sum += lanes[i];
    return sum;
}

CPU_CLONES static void sum_planes(void *context, struct tile tile) {
    const struct summation *job = context;
    for (size_t plane = tile.begin; plane < tile.end; plane++)
        job->partial_sums[plane] = job->b ? sum_plane(job, plane, true) : sum_plane(job, plane, false);
}

static gdbg_status *sum_channels(const struct core_env *env, const struct batch_norm *norm, struct summation job,
                                 elem *sums) {
    bool has_planes = norm->inner > 1;
    job.channels = norm->channels;
    job.inner = norm->inner;
    job.stride = norm->channels + (has_planes ? 0 : 16); // tiles of pixels share no cache line
    job.grain = has_planes ? 1 : MAX(parallel_grain(norm->channels), CEIL_DIV(norm->outer, MOST_PARTIAL_SUMS));
    size_t parts = norm->inner ? CEIL_DIV(norm->outer, job.grain) : 0;
    TRY(SCRATCH_ZEROED(env, job.partial_sums, parts * job.stride));
    if (has_planes)
        parallel_for(env->pool, norm->outer * norm->channels, parallel_grain(norm->inner), sum_planes, &job);
    else
        parallel_for(env->pool, norm->outer * norm->inner, job.grain, sum_pixels, &job);
    for (size_t i = 0; i < norm->channels; i++) {
        double sum = 0;
        for (size_t part = 0; part < parts; part++) sum += job.partial_sums[part * job.stride + i];
        sums[i] = (elem)sum;
    }
    return NULL;
}

static elem pixel_count(const struct batch_norm *norm) { return (elem)(norm->outer * norm->inner); }

static gdbg_status *measure(const struct core_env *env, const struct batch_norm *norm) {
    const elem *x = norm->x->data, count = pixel_count(norm);
    elem *mean = norm->mean->data, *variance = norm->variance->data;
    TRY(sum_channels(env, norm, (struct summation){x}, mean));
    for (size_t i = 0; i < norm->channels; i++) mean[i] /= count;
    TRY(sum_channels(env, norm, (struct summation){x, mean, x, mean}, variance));
    for (size_t i = 0; i < norm->channels; i++) variance[i] /= count;
    return NULL;
}

static void average_values(const gdbg_tensor *batch, elem correction, elem weight, const gdbg_tensor *old,
                           const gdbg_tensor *out) {
    const elem *own = batch->data, *earlier = weight == 1 ? own : old->data;
    for (size_t i = 0; i < out->count; i++)
        ((elem *)out->data)[i] = running_average(own[i], correction, weight, earlier, i);
}

static gdbg_status *average(const struct core_env *env, const struct batch_norm *norm,
                            const struct running_statistics *running) {
    (void)env;
    elem correction = running->unbiased ? unbiasing(pixel_count(norm)) : 1;
    average_values(norm->mean, 1, running->weight, running->old_mean, running->new_mean);
    average_values(norm->variance, correction, running->weight, running->old_variance, running->new_variance);
    return NULL;
}

// out = (dy - mean_dy - (x - mean) * slope) * factor in training, and otherwise dy * factor. `out` may be `dy`.
struct backpropagation {
    const elem *dy, *x, *mean;
    elem *factor, *mean_dy, *slope, *out;
    size_t channels, inner;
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

CPU_CLONES static void backpropagate_planes(void *context, struct tile tile) {
    const struct backpropagation job = *(const struct backpropagation *)context;
    for (size_t plane = tile.begin; plane < tile.end; plane++) {
        size_t channel = plane % job.channels;
        const elem *dy = job.dy + plane * job.inner, *x = job.x + plane * job.inner;
        elem *out = job.out + plane * job.inner, factor = job.factor[channel];
        if (job.training) {
            elem mean_dy = job.mean_dy[channel], mean = job.mean[channel], slope = job.slope[channel];
            INDEPENDENT_ITERATIONS
            for (size_t i = 0; i < job.inner; i++) out[i] = backpropagated(dy[i] - mean_dy, x[i] - mean, slope, factor);
        } else {
            for (size_t i = 0; i < job.inner; i++) out[i] = dy[i] * factor;
        }
    }
}

static gdbg_status *gradient(const struct core_env *env, const struct batch_norm *norm,
                             const struct batch_norm_gradients *gradients) {
    struct backpropagation job = {gradients->dy->data, norm->x->data, norm->mean->data,   .out = gradients->x->data,
                                  norm->channels,      norm->inner,   gradients->training};
    const elem *scale = norm->scale->data, *zeros = NULL, count = pixel_count(norm);
    elem *scale_grad = gradients->scale->data, *offset_grad = gradients->offset->data;
    TRY(SCRATCH_ZEROED(env, zeros, job.channels));
    TRY(SCRATCH(env, job.factor, 3 * job.channels));
    job.mean_dy = job.factor + job.channels;
    job.slope = job.mean_dy + job.channels;
    TRY(sum_channels(env, norm, (struct summation){job.dy}, offset_grad));
    TRY(sum_channels(env, norm, (struct summation){job.dy, zeros, job.x, job.mean}, scale_grad));
    find_factors(job.factor, NULL, norm->variance->data, norm->epsilon, job.channels);
    for (size_t i = 0; i < job.channels; i++) {
        job.mean_dy[i] = offset_grad[i] / count;
        job.slope[i] = variance_slope(job.factor[i], scale_grad[i], count);
        scale_grad[i] *= job.factor[i];
        job.factor[i] *= scale[i];
    }
    for_all(env, norm, backpropagate_pixels, backpropagate_planes, &job);
    return NULL;
}

const struct batch_norm_steps TYPED(batch_norm_steps) = {measure, average, apply, gradient};
