// Local response normalisation: each channel is scaled by (bias + alpha * the sum of its neighbours' squares) ^ -beta.
#include "runtime/kernels/kernel.h"
#include "runtime/kernels/math/vector_math.h"

#include <inttypes.h>
#include <math.h>

struct lrn {
    size_t radius;
    float bias, alpha, beta;
};

struct lrn_job {
    struct lrn lrn;
    size_t channels;
    const float *x, *y, *dy; // the last two only for the gradient
    float *out;
    float *space; // three pixels for each worker
};

static gdbg_status *lrn_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    int64_t radius = attr_int(node, "depth_radius");
    if (radius < 0 || radius > INT32_MAX)
        return INVALID("depth_radius is %" PRId64 ", but must be from 0 to %d", radius, INT32_MAX);
    struct lrn *lrn = NULL;
    TRY(KERNEL_PARAMS(setup, lrn));
    *lrn = (struct lrn){(size_t)radius, attr_float(node, "bias"), attr_float(node, "alpha"), attr_float(node, "beta")};
    return NULL;
}

// Adds to each sum the terms within `radius` of it, but not its own.
CPU_CLONES static void add_neighbours(float *restrict sums, const float *restrict terms, size_t count, size_t radius) {
    for (size_t distance = 1; distance <= MIN(radius, count - 1); distance++) {
        for (size_t i = distance; i < count; i++) sums[i] += terms[i - distance];
        for (size_t i = distance; i < count; i++) sums[i - distance] += terms[i];
    }
}

static void find_norms(const struct lrn_job *job, const float *x, float *squares, float *norms) {
    struct lrn lrn = job->lrn;
    for (size_t i = 0; i < job->channels; i++) norms[i] = squares[i] = x[i] * x[i];
    add_neighbours(norms, squares, job->channels, lrn.radius);
    for (size_t i = 0; i < job->channels; i++) norms[i] = lrn.bias + lrn.alpha * norms[i];
}

// Raises each norm to the power -beta.
static void invert_norms(float *norms, size_t count, float beta) {
    if (beta == 1) {
        for (size_t i = 0; i < count; i++) norms[i] = 1 / norms[i];
    } else if (beta == 0.5F) {
        for (size_t i = 0; i < count; i++) norms[i] = 1 / sqrtf(norms[i]);
    } else {
        vector_log_f32(norms, norms, count);
        for (size_t i = 0; i < count; i++) norms[i] *= -beta;
        vector_exp_f32(norms, norms, count);
    }
}

// TensorFlow sums the neighbours by multiplying with a band of ones, whose zeros turn a square that is not finite into
// NaN for each channel that is not its neighbour.
static void spread_non_finite(const struct lrn_job *job, const float *squares, float *norms) {
    size_t first = SIZE_MAX, last = 0, radius = job->lrn.radius;
    for (size_t i = 0; i < job->channels; i++) {
        if (isfinite(squares[i])) continue;
        first = MIN(first, i);
        last = i;
    }
    for (size_t i = 0; first != SIZE_MAX && i < job->channels; i++) {
        if (i > first + radius || i + radius < last) norms[i] = NAN;
    }
}

static void normalise_pixels(void *context, struct tile tile) {
    const struct lrn_job *job = context;
    size_t channels = job->channels;
    float *squares = job->space + (size_t)tile.worker * 3 * channels, *norms = squares + channels;
    for (size_t at = tile.begin * channels; at < tile.end * channels; at += channels) {
        find_norms(job, job->x + at, squares, norms);
        spread_non_finite(job, squares, norms);
        invert_norms(norms, channels, job->lrn.beta);
        for (size_t i = 0; i < channels; i++) job->out[at + i] = job->x[at + i] * norms[i];
    }
}

static void backpropagate_pixels(void *context, struct tile tile) {
    const struct lrn_job *job = context;
    size_t channels = job->channels;
    float *terms = job->space + (size_t)tile.worker * 3 * channels, *norms = terms + channels, *sums = norms + channels;
    float factor = -2 * job->lrn.alpha * job->lrn.beta;
    for (size_t at = tile.begin * channels; at < tile.end * channels; at += channels) {
        const float *x = job->x + at, *y = job->y + at, *dy = job->dy + at;
        find_norms(job, x, terms, norms);
        float *out = job->out + at;
        for (size_t i = 0; i < channels; i++) terms[i] = y[i] / norms[i];
        invert_norms(norms, channels, job->lrn.beta);
        for (size_t i = 0; i < channels; i++) {
            out[i] = (norms[i] + factor * x[i] * terms[i]) * dy[i];
            terms[i] *= dy[i];
            sums[i] = 0;
        }
        add_neighbours(sums, terms, channels, job->lrn.radius);
        if (job->lrn.radius == 0 || channels == 1) continue;
        for (size_t i = 0; i < channels; i++) out[i] += factor * x[i] * sums[i];
    }
}

static gdbg_status *lrn_compute(struct kernel_call *call) {
    const gdbg_tensor *first = call->in[0];
    TRY(kernel_expect_rank(call, 0, 4));
    for (int i = 1; i < call->in_count; i++) TRY(kernel_expect_same_shape(call, 0, i));
    TRY(kernel_output(call, 0, &first->shape));
    if (first->count == 0) return NULL;
    struct lrn_job job = {*(const struct lrn *)call->params, (size_t)first->shape.dims[3], first->data,
                          .out = call->out[0]->data};
    bool is_grad = call->in_count > 1;
    if (is_grad) {
        job.dy = first->data;
        job.x = call->in[1]->data;
        job.y = call->in[2]->data;
    }
    TRY(SCRATCH(call, job.space, (size_t)thread_pool_size(call->pool) * 3 * job.channels));
    parallel_for(call->pool, first->count / job.channels, parallel_grain(8 * job.channels),
                 is_grad ? backpropagate_pixels : normalise_pixels, &job);
    return NULL;
}

const struct kernel_def lrn_kernels[] = {
    {"LRN", DT_FLOAT32, lrn_compute, lrn_prepare},
    {"LRNGrad", DT_FLOAT32, lrn_compute, lrn_prepare},
    {0},
};
