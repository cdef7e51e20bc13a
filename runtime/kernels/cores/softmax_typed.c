// The arithmetic of softmax, its logarithm, and the cross entropies.
#include "runtime/device/jobs.h"
#include "runtime/elements/elem.h"
#include "runtime/kernels/cores/softmax.h"
#include "runtime/kernels/math/vector_math.h"

enum { LANES = 8, COST_OF_EXP = 4, STRIP = 256 };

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

void TYPED(softmax_in_place)(elem *row, size_t count) { softmax_row(row, row, count); }

struct softmax_task {
    const elem *logits;
    elem *out; // as many as the logits
    size_t classes, inner;
    const elem *weights;    // the labels of the dense cross entropy
    const int64_t *indices; // and of the sparse one
    elem *losses;
};

static void softmax_rows(void *context, struct tile tile) {
    const struct softmax_task *job = context;
    for (size_t row = tile.begin; row < tile.end; row++)
        softmax_row(job->out + row * job->classes, job->logits + row * job->classes, job->classes);
}

static void log_softmax_rows(void *context, struct tile tile) {
    const struct softmax_task *job = context;
    for (size_t row = tile.begin; row < tile.end; row++) {
        const elem *logits = job->logits + row * job->classes;
        elem *out = job->out + row * job->classes;
        struct row_scale scale = softmax_row(out, logits, job->classes);
        elem log_sum = MATH(log)(scale.sum);
        for (size_t i = 0; i < job->classes; i++) out[i] = logits[i] - scale.shift - log_sum;
    }
}

static void cross_entropy_rows(void *context, struct tile tile) {
    const struct softmax_task *job = context;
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

// For classes that are `inner` elements apart, up to STRIP rows that lie side by side.
static ALWAYS_INLINE void softmax_strip(const struct softmax_task *job, size_t first, size_t width, bool is_log) {
    elem shifts[STRIP], terms[STRIP];
    double sums[STRIP];
    size_t step = job->inner, end = first + job->classes * step;
    for (size_t i = 0; i < width; i++) shifts[i] = -INFINITY, sums[i] = 0;
    for (size_t at = first; at < end; at += step) {
        const elem *logits = job->logits + at;
        for (size_t i = 0; i < width; i++) shifts[i] = logits[i] > shifts[i] ? logits[i] : shifts[i];
    }
    for (size_t at = first; at < end; at += step) {
        elem *out = job->out + at;
        for (size_t i = 0; i < width; i++) terms[i] = job->logits[at + i] - shifts[i];
        TYPED(vector_exp)(out, terms, width);
        for (size_t i = 0; i < width; i++) sums[i] += out[i];
    }
    for (size_t i = 0; i < width; i++) terms[i] = is_log ? MATH(log)((elem)sums[i]) : 1 / (elem)sums[i];
    for (size_t at = first; at < end; at += step) {
        elem *out = job->out + at;
        for (size_t i = 0; i < width; i++)
            out[i] = is_log ? job->logits[at + i] - shifts[i] - terms[i] : out[i] * terms[i];
    }
}

static ALWAYS_INLINE void walk_strips(const struct softmax_task *job, struct tile tile, bool is_log) {
    size_t strips = CEIL_DIV(job->inner, STRIP);
    for (size_t strip = tile.begin; strip < tile.end; strip++) {
        size_t column = strip % strips * STRIP;
        softmax_strip(job, strip / strips * job->classes * job->inner + column, MIN(job->inner - column, STRIP),
                      is_log);
    }
}

CPU_CLONES static void softmax_strips(void *context, struct tile tile) { walk_strips(context, tile, false); }
CPU_CLONES static void log_softmax_strips(void *context, struct tile tile) { walk_strips(context, tile, true); }

void TYPED(softmax_loops)(struct thread_pool *pool, size_t rows, const struct softmax_job *job) {
    struct softmax_task task = {job->logits,  job->out,     job->classes, job->inner,
                                job->weights, job->indices, job->losses};
    if (job->inner == 1) {
        tile_fn *work = job->losses ? cross_entropy_rows : job->is_log ? log_softmax_rows : softmax_rows;
        parallel_for(pool, rows, parallel_grain(COST_OF_EXP * (job->classes + LANES)), work, &task);
        return;
    }
    size_t strips = rows / job->inner * CEIL_DIV(job->inner, STRIP);
    parallel_for(pool, strips, parallel_grain(COST_OF_EXP * job->classes * MIN(job->inner + LANES, STRIP)),
                 job->is_log ? log_softmax_strips : softmax_strips, &task);
}
