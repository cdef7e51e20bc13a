// Ops that choose at random among what they are given: shuffles, and classes by their logits.
#include "runtime/kernels/random/stream.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>
#include <math.h>

static gdbg_status *shuffle_compute(struct kernel_call *call) {
    gdbg_tensor *value = call->in[0];
    if (value->count <= 1 || value->shape.dims[0] <= 1) {
        kernel_forward(call, 0, value);
        return NULL;
    }
    size_t rows = (size_t)value->shape.dims[0], row_size = tensor_size(value) / rows, *order = NULL;
    TRY(SCRATCH(call, order, rows));
    TRY(kernel_output(call, 0, &value->shape));
    struct philox_reader reader = {0};
    TRY(stream_take(call, 1, CEIL_DIV(rows - 1, PHILOX_BLOCK_WORDS), &reader.stream));
    for (size_t i = 0; i < rows; i++) order[i] = i;
    for (size_t i = 0; i < rows; i++) {
        size_t chosen = i + philox_read(&reader) % (rows - i);
        memcpy((char *)call->out[0]->data + i * row_size, (const char *)value->data + order[chosen] * row_size,
               row_size);
        order[chosen] = order[i];
    }
    return NULL;
}

struct multinomial {
    const gdbg_tensor *logits;
    gdbg_tensor *out;
    struct philox stream;
    size_t classes, samples;
    double *sums; // `classes` for each worker
};

// Turns logits into running sums of their weights. A logit that is not finite has no weight.
static void accumulate_weights(double *values, size_t count) {
    double largest = -INFINITY, sum = 0;
    for (size_t i = 0; i < count; i++) {
        if (isfinite(values[i])) largest = MAX(largest, values[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (isfinite(values[i])) sum += exp(values[i] - largest);
        values[i] = sum;
    }
}

// The first place whose sum exceeds `target`, or `count`.
static size_t find_above(const double *sums, size_t count, double target) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (sums[middle] > target)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

// Samples take two words each, in order across all rows, which is what TensorFlow does on one thread.
static void multinomial_tile(void *context, struct tile tile) {
    const struct multinomial *job = context;
    size_t classes = job->classes, at = tile.begin * job->samples;
    double *sums = job->sums + (size_t)tile.worker * classes;
    struct philox_reader reader = {philox_skip(job->stream, at / 2)};
    for (size_t i = 0; i < at % 2 * 2; i++) philox_read(&reader);
    for (size_t row = tile.begin; row < tile.end; row++) {
        const char *logits = (const char *)job->logits->data + row * classes * dtype_size(job->logits->dtype);
        convert_elements(sums, DT_FLOAT64, logits, job->logits->dtype, classes);
        accumulate_weights(sums, classes);
        for (size_t end = at + job->samples; at < end; at++) {
            uint32_t first = philox_read(&reader), second = philox_read(&reader);
            size_t chosen = find_above(sums, classes, philox_double(first, second) * sums[classes - 1]);
            if (job->out->dtype == DT_INT64)
                ((int64_t *)job->out->data)[at] = (int64_t)chosen;
            else
                ((int32_t *)job->out->data)[at] = (int32_t)chosen;
        }
    }
}

static gdbg_status *multinomial_shape(const struct kernel_call *call, struct shape *out) {
    const gdbg_tensor *logits = call->in[0];
    enum dtype dtype = call->out_ports[0].dtype;
    if (!dtype_is_float(logits->dtype)) return INVALID("logits must be floats, not %s", dtype_name(logits->dtype));
    if (dtype != DT_INT32 && dtype != DT_INT64)
        return INVALID("output_dtype must be int32 or int64, not %s", dtype_name(dtype));
    int64_t samples = 0;
    TRY(kernel_expect_rank(call, 0, 2));
    TRY(kernel_expect_rank(call, 1, 0));
    TRY(kernel_int(call, 1, &samples));
    if (samples < 0) return INVALID("num_samples must not be negative, but is %" PRId64, samples);
    if (logits->shape.dims[1] == 0) return INVALID("logits of shape %s have no classes", SHAPE_TEXT(&logits->shape));
    *out = *SHAPE(logits->shape.dims[0], samples);
    return NULL;
}

static gdbg_status *multinomial_compute(struct kernel_call *call) {
    struct shape shape;
    TRY(multinomial_shape(call, &shape));
    TRY(kernel_output(call, 0, &shape));
    struct multinomial job = {call->in[0], call->out[0], .classes = (size_t)call->in[0]->shape.dims[1],
                              .samples = (size_t)shape.dims[1]};
    size_t rows = job.samples ? (size_t)shape.dims[0] : 0;
    if (rows) TRY(SCRATCH(call, job.sums, (size_t)thread_pool_size(call->pool) * job.classes));
    // TensorFlow reserves two words a sample, for whole groups of four samples in each row.
    size_t reserved = rows * CEIL_DIV(job.samples, 4) * 4 * 2;
    TRY(stream_take(call, 2, reserved * BLOCKS_PER_OUTPUT, &job.stream));
    parallel_for(call->pool, rows, parallel_grain(16 * (job.classes + job.samples)), multinomial_tile, &job);
    return NULL;
}

const struct kernel_def sampling_kernels[] = {
    {NODE_STREAM_ROW("RandomShuffle", shuffle_compute)},
    {KEY_STREAM_ROW("StatelessShuffle", shuffle_compute)},
    {NODE_STREAM_ROW("Multinomial", multinomial_compute)},
    {SEED_STREAM_ROW("StatelessMultinomial", multinomial_compute)},
    {0},
};
