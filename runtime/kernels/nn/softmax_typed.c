// Softmax over the last axis, its logarithm, and the cross entropies.
#include "runtime/kernels/elem.h"
#include "runtime/kernels/math/vector_math.h"
#include "runtime/kernels/nn/softmax_shapes.h"
#include "runtime/kernels/nn/tables.h"

enum { LANES = 8, COST_OF_EXP = 4 };

// A NaN may be passed over: it spoils the sum anyway.
static ALWAYS_INLINE elem largest(const elem *values, size_t count) {
    elem lanes[LANES], best = -INFINITY;
    size_t i = 0;
    for (size_t j = 0; j < LANES; j++) lanes[j] = best;
    for (; i + LANES <= count; i += LANES) {
#pragma GCC unroll 1 // unrolled, it would not be vectorised
        for (size_t j = 0; j < LANES; j++) lanes[j] = values[i + j] > lanes[j] ? values[i + j] : lanes[j];
    }
    for (; i < count; i++) best = values[i] > best ? values[i] : best;
    for (size_t j = 0; j < LANES; j++) best = lanes[j] > best ? lanes[j] : best;
    return best;
}

static ALWAYS_INLINE elem total(const elem *values, size_t count) {
    double lanes[LANES] = {0}, sum = 0;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
#pragma GCC unroll 1
        for (size_t j = 0; j < LANES; j++) lanes[j] += values[i + j];
    }
    for (; i < count; i++) sum += values[i];
    for (size_t j = 0; j < LANES; j++) sum += lanes[j];
    return (elem)sum;
}

struct row_scale {
    elem shift, sum;
};

// The softmax of a row: exp(logits - shift) / sum. `out` may be `logits`.
CPU_CLONES static struct row_scale softmax_row(elem *out, const elem *logits, size_t count) {
    elem shift = largest(logits, count);
    for (size_t i = 0; i < count; i++) out[i] = logits[i] - shift;
    TYPED(vector_exp)(out, out, count);
    elem sum = total(out, count), factor = 1 / sum;
    for (size_t i = 0; i < count; i++) out[i] *= factor;
    return (struct row_scale){shift, sum};
}

struct softmax_job {
    const elem *logits;
    elem *out; // as many as the logits
    size_t classes;
    const elem *weights;    // the labels of the dense cross entropy
    const int64_t *indices; // and of the sparse one
    elem *losses;
};

static void softmax_rows(void *context, struct tile tile) {
    const struct softmax_job *job = context;
    for (size_t row = tile.begin; row < tile.end; row++)
        softmax_row(job->out + row * job->classes, job->logits + row * job->classes, job->classes);
}

static void log_softmax_rows(void *context, struct tile tile) {
    const struct softmax_job *job = context;
    for (size_t row = tile.begin; row < tile.end; row++) {
        const elem *logits = job->logits + row * job->classes;
        elem *out = job->out + row * job->classes;
        struct row_scale scale = softmax_row(out, logits, job->classes);
        elem log_sum = MATH(log)(scale.sum);
        for (size_t i = 0; i < job->classes; i++) out[i] = logits[i] - scale.shift - log_sum;
    }
}

static void cross_entropy_rows(void *context, struct tile tile) {
    const struct softmax_job *job = context;
    for (size_t row = tile.begin; row < tile.end; row++) {
        const elem *logits = job->logits + row * job->classes;
        elem *gradient = job->out + row * job->classes;
        struct row_scale scale = softmax_row(gradient, logits, job->classes);
        elem log_sum = MATH(log)(scale.sum);
        if (job->indices) {
            job->losses[row] = log_sum - (logits[job->indices[row]] - scale.shift);
            gradient[job->indices[row]] -= 1;
            continue;
        }
        const elem *weights = job->weights + row * job->classes;
        double loss = 0;
        for (size_t i = 0; i < job->classes; i++) loss += weights[i] * (log_sum - (logits[i] - scale.shift));
        for (size_t i = 0; i < job->classes; i++) gradient[i] -= weights[i];
        job->losses[row] = (elem)loss;
    }
}

static void run_rows(struct kernel_call *call, size_t rows, tile_fn *work, struct softmax_job *job) {
    parallel_for(call->pool, rows, parallel_grain(COST_OF_EXP * (job->classes + LANES)), work, job);
}

static gdbg_status *softmax_compute(struct kernel_call *call) {
    const gdbg_tensor *logits = call->in[0];
    bool is_log = call->def->variant; // it reads the logits again, so it cannot overwrite them
    TRY(kernel_expect_min_rank(call, 0, 1));
    TRY(kernel_output_in_place(call, 0, &logits->shape, is_log ? 0 : 1));
    struct softmax_job job = {logits->data, call->out[0]->data, (size_t)logits->shape.dims[logits->shape.rank - 1]};
    if (logits->count) run_rows(call, logits->count / job.classes, is_log ? log_softmax_rows : softmax_rows, &job);
    return NULL;
}

static gdbg_status *cross_entropy(struct kernel_call *call, const gdbg_tensor *logits, struct softmax_job job) {
    TRY(cross_entropy_outputs(call, logits));
    job.logits = logits->data;
    job.classes = (size_t)logits->shape.dims[1];
    job.losses = call->out[0]->data;
    job.out = call->out[1]->data;
    run_rows(call, call->out[0]->count, cross_entropy_rows, &job);
    return NULL;
}

static gdbg_status *dense_cross_entropy_compute(struct kernel_call *call) {
    AUTO(gdbg_tensor) logits = NULL;
    AUTO(gdbg_tensor) labels = NULL;
    TRY(cross_entropy_dense_operands(call, &logits, &labels));
    return cross_entropy(call, logits, (struct softmax_job){.weights = labels->data});
}

static gdbg_status *sparse_cross_entropy_compute(struct kernel_call *call) {
    const int64_t *labels = NULL;
    TRY(cross_entropy_sparse_labels(call, &labels));
    return cross_entropy(call, call->in[0], (struct softmax_job){.indices = labels});
}

const struct kernel_def TYPED(softmax_kernels)[] = {
    {"Softmax", ELEM_DTYPE, softmax_compute, .variant = false},
    {"LogSoftmax", ELEM_DTYPE, softmax_compute, .variant = true},
    {"SoftmaxCrossEntropyWithLogits", ELEM_DTYPE, dense_cross_entropy_compute},
    {"SparseSoftmaxCrossEntropyWithLogits", ELEM_DTYPE, sparse_cross_entropy_compute},
    {0},
};
