// The CTC loss and its gradient, by the forward-backward algorithm on logarithms. The last class is the blank.
#include "runtime/kernels/move.h"
#include "runtime/kernels/nn/ctc.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>

gdbg_status *ctc_read(const struct kernel_call *call, int lengths_input, struct ctc_logits *out) {
    const gdbg_tensor *logits = call->in[0];
    TRY(kernel_expect_rank(call, 0, 3));
    const int64_t *dims = logits->shape.dims;
    if (dims[0] == 0 || dims[2] == 0)
        return INVALID("inputs of shape %s have no steps or no classes", SHAPE_TEXT(&logits->shape));
    TRY(kernel_expect_shape(call, lengths_input, SHAPE(dims[1])));
    *out = (struct ctc_logits){logits, call->in[lengths_input]->data, (size_t)dims[1], (size_t)dims[2]};
    for (size_t i = 0; i < out->batch; i++) {
        if (out->lengths[i] >= 0 && out->lengths[i] <= dims[0]) continue;
        return status_new(GDBG_FAILED_PRECONDITION, "sequence_length[%zu] is %d, but inputs have %" PRId64 " steps", i,
                          out->lengths[i], dims[0]);
    }
    return NULL;
}

void ctc_log_softmax(const struct ctc_logits *logits, size_t sequence, size_t time, double *out) {
    double largest = -INFINITY, sum = 0;
    tensor_read_doubles(logits->tensor, ctc_offset(logits, sequence, time), logits->classes, out);
    for (size_t c = 0; c < logits->classes; c++) largest = MAX(largest, out[c]);
    for (size_t c = 0; c < logits->classes; c++) sum += exp(out[c] - largest);
    double total = largest + log(sum);
    for (size_t c = 0; c < logits->classes; c++) out[c] -= total;
}

// The states that a path goes through: the labels, with a blank before, between and after them.
struct ctc_target {
    size_t *states, count;
    bool skipped;
};

struct loss {
    const struct kernel_call *call;
    struct ctc_logits logits;
    struct ctc_target *targets;
    bool merges; // a label that lasts several steps counts once
    double *work;
    size_t work_size; // for each worker
};

struct loss_params {
    bool preprocess_collapse_repeated, ignore_longer_outputs_than_inputs, ctc_merge_repeated;
};

static gdbg_status *loss_prepare(struct kernel_setup *setup) {
    struct loss_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->preprocess_collapse_repeated = attr_bool(setup->node, "preprocess_collapse_repeated");
    params->ignore_longer_outputs_than_inputs = attr_bool(setup->node, "ignore_longer_outputs_than_inputs");
    params->ctc_merge_repeated = attr_bool(setup->node, "ctc_merge_repeated");
    return NULL;
}

// Labels from the blank up may pad the end.
static gdbg_status *read_target(struct kernel_call *call, const struct loss *job, size_t sequence,
                                const int32_t *labels, size_t count) {
    const struct loss_params *params = call->params;
    struct ctc_target *target = &job->targets[sequence];
    size_t blank = job->logits.classes - 1, steps = (size_t)job->logits.lengths[sequence];
    bool collapses = params->preprocess_collapse_repeated, ended = false;
    if (count == 0) return INVALID("sequence %zu has no labels", sequence);
    TRY(SCRATCH(call, target->states, 2 * count + 1));
    target->states[target->count++] = blank;
    for (size_t i = 0; i < count; i++) {
        if (collapses && i && labels[i] == labels[i - 1]) continue;
        bool pads = labels[i] >= (int64_t)blank;
        if (labels[i] < 0 || (ended && !pads))
            return INVALID("sequence %zu has the label %d, but labels must be in [0, %zu)", sequence, labels[i - ended],
                           blank);
        ended = pads;
        if (pads) continue;
        target->states[target->count++] = (size_t)labels[i];
        target->states[target->count++] = blank;
    }
    bool ignores = params->ignore_longer_outputs_than_inputs;
    target->skipped = steps == 0 || (ignores && count > steps);
    if (ignores || count <= steps) return NULL;
    return INVALID("sequence %zu has %zu labels, but only %zu steps", sequence, count, steps);
}

static gdbg_status *read_targets(struct kernel_call *call, struct loss *job) {
    size_t count = call->in[2]->count, end = 0;
    const int64_t *indices = call->in[1]->data;
    TRY(kernel_expect_rank(call, 2, 1));
    TRY(kernel_expect_shape(call, 1, SHAPE((int64_t)count, 2)));
    TRY(SCRATCH_ZEROED(call, job->targets, job->logits.batch));
    for (size_t sequence = 0; sequence < job->logits.batch; sequence++) {
        size_t first = end;
        while (end < count && indices[2 * end] == (int64_t)sequence) end++;
        TRY(read_target(call, job, sequence, (const int32_t *)call->in[2]->data + first, end - first));
        size_t rows = (size_t)job->logits.lengths[sequence] + 2;
        job->work_size = MAX(job->work_size, rows * (job->targets[sequence].count + job->logits.classes));
    }
    return end == count ? NULL : INVALID("labels_indices[%zu] is out of order, or outside the batch", end);
}

// Whether a path may get to state `to` from the one `back` before it, which is at most 2.
static bool may_move(const struct loss *job, const struct ctc_target *target, size_t to, size_t back) {
    bool is_blank = to % 2 == 0;
    if (to >= target->count || back > to) return false;
    if (back == 0) return is_blank || job->merges;
    return back == 1 || (!is_blank && !(job->merges && target->states[to] == target->states[to - 2]));
}

// Fills `alpha`, by step and state, with the log probability of getting there. Returns that of the whole target.
static double forward(const struct loss *job, size_t sequence, double *log_p, double *alpha) {
    const struct ctc_target *target = &job->targets[sequence];
    size_t count = target->count, steps = (size_t)job->logits.lengths[sequence];
    for (size_t t = 0; t < steps; t++, alpha += count, log_p += job->logits.classes) {
        ctc_log_softmax(&job->logits, sequence, t, log_p);
        for (size_t s = 0; s < count; s++) {
            double sum = t == 0 && s < 2 ? 0 : -INFINITY;
            for (size_t back = 0; back <= 2 && t; back++) {
                if (may_move(job, target, s, back)) sum = log_add(sum, (alpha - count)[s - back]);
            }
            alpha[s] = sum + log_p[target->states[s]];
        }
    }
    return count > 1 ? log_add(alpha[-1], alpha[-2]) : alpha[-1];
}

// Takes `beta`, the log probability of finishing from each state, back over a step whose classes have `log_p`.
static void step_back(const struct loss *job, const struct ctc_target *target, const double *log_p, double *beta) {
    for (size_t s = 0; s < target->count; s++) {
        double sum = -INFINITY;
        for (size_t to = s; to <= s + 2; to++) {
            if (may_move(job, target, to, to - s)) sum = log_add(sum, beta[to] + log_p[target->states[to]]);
        }
        beta[s] = sum;
    }
}

static void store(const gdbg_tensor *out, size_t at, const double *values, size_t count) {
    convert_elements(tensor_element(out, at), out->dtype, values, DT_FLOAT64, count);
}

// A target that no path reaches has an infinite loss, and the softmax for its gradient.
static void sequence_loss(const struct loss *job, size_t sequence, double *work) {
    const struct ctc_target *target = &job->targets[sequence];
    size_t count = target->count, classes = job->logits.classes, steps = (size_t)job->logits.lengths[sequence];
    double *log_p = work, *alpha = log_p + steps * classes, *beta = alpha + steps * count, *gradient = beta + count;
    double total = forward(job, sequence, log_p, alpha);
    store(job->call->out[0], sequence, &(double){-total}, 1);
    for (size_t s = 0; s < count; s++) beta[s] = s + 2 >= count ? 0 : -INFINITY;
    for (size_t t = steps; t-- > 0;) {
        for (size_t c = 0; c < classes; c++) gradient[c] = exp(log_p[t * classes + c]);
        for (size_t s = 0; s < count && total != -INFINITY; s++)
            gradient[target->states[s]] -= exp(alpha[t * count + s] + beta[s] - total);
        store(job->call->out[1], ctc_offset(&job->logits, sequence, t), gradient, classes);
        step_back(job, target, log_p + t * classes, beta);
    }
}

static void loss_tile(void *context, struct tile tile) {
    const struct loss *job = context;
    for (size_t i = tile.begin; i < tile.end; i++) {
        if (!job->targets[i].skipped) sequence_loss(job, i, job->work + (size_t)tile.worker * job->work_size);
    }
}

static gdbg_status *loss_compute(struct kernel_call *call) {
    const struct loss_params *params = call->params;
    struct loss job = {call, .merges = params->ctc_merge_repeated};
    gdbg_status *status = ctc_read(call, 3, &job.logits);
    if (status && status->code == GDBG_FAILED_PRECONDITION) status->code = GDBG_INVALID_ARGUMENT; // unlike the decoders
    TRY(status);
    TRY(read_targets(call, &job));
    TRY(SCRATCH(call, job.work, job.work_size * (size_t)thread_pool_size(call->pool)));
    TRY(kernel_output_zeros(call, 0, &call->in[3]->shape));
    TRY(kernel_output_zeros(call, 1, &call->in[0]->shape));
    parallel_for(call->pool, job.logits.batch, parallel_grain(64 * job.work_size), loss_tile, &job);
    return NULL;
}

const struct kernel_def ctc_loss_kernels[] = {
    {"CTCLoss", DT_FLOAT32, loss_compute, loss_prepare},
    {"CTCLoss", DT_FLOAT64, loss_compute, loss_prepare},
    {0},
};
