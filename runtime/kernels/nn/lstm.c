// The fused LSTM of tf.contrib.rnn: one step (LSTMBlockCell) or a sequence (BlockLSTM).
#include "runtime/blas/product.h"
#include "runtime/kernels/kernel.h"

#include <inttypes.h>
#include <math.h>

// The inputs, after the length of a sequence, and the outputs.
enum { X, CELL_BEFORE, HIDDEN_BEFORE, WEIGHTS, INPUT_PEEPHOLE, FORGET_PEEPHOLE, OUTPUT_PEEPHOLE, BIAS, OPERANDS };
enum { INPUT_GATE, CELL, FORGET_GATE, OUTPUT_GATE, CANDIDATE, SQUASHED_CELL, HIDDEN, RESULTS };

// A row's `variant` says which quarter of the weights' columns makes the candidate. The forget gate has the other of
// the middle two.
enum { CANDIDATE_SECOND = 1, CANDIDATE_THIRD = 2, GATES = 4 };

struct lstm {
    size_t steps, batch, depth, units, candidate_at, forget_at;
    float forget_bias, clip;
    bool peepholes;
    const float *in[OPERANDS];
    float *out[RESULTS];
};

struct lstm_params {
    bool use_peephole;
    float forget_bias, cell_clip;
};

static gdbg_status *lstm_prepare(struct kernel_setup *setup) {
    struct lstm_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->use_peephole = attr_bool(setup->node, "use_peephole");
    params->forget_bias = attr_float(setup->node, "forget_bias");
    params->cell_clip = attr_float(setup->node, "cell_clip");
    return NULL;
}

static gdbg_status *read_lstm(const struct kernel_call *call, struct lstm *lstm, struct shape *results) {
    const struct lstm_params *params = call->params;
    int first = call->in_count - OPERANDS;
    TRY(kernel_expect_rank(call, first + X, 2 + first));
    TRY(kernel_expect_rank(call, first + CELL_BEFORE, 2));
    *results = call->in[first + X]->shape;
    int64_t batch = results->dims[first], depth = results->dims[first + 1], steps = 1;
    int64_t units = results->dims[first + 1] = call->in[first + CELL_BEFORE]->shape.dims[1];
    for (int i = CELL_BEFORE; i <= HIDDEN_BEFORE; i++) TRY(kernel_expect_shape(call, first + i, SHAPE(batch, units)));
    TRY(kernel_expect_shape(call, first + WEIGHTS, SHAPE(depth + units, GATES * units)));
    TRY(kernel_expect_shape(call, first + BIAS, SHAPE(GATES * units)));
    bool peepholes = params->use_peephole;
    for (int i = INPUT_PEEPHOLE; i <= OUTPUT_PEEPHOLE && peepholes; i++)
        TRY(kernel_expect_shape(call, first + i, SHAPE(units)));
    if (first) TRY(kernel_int(call, 0, &steps));
    if (first && (steps < 0 || steps > results->dims[0]))
        return INVALID("seq_len_max is %" PRId64 ", but x has %" PRId64 " steps", steps, results->dims[0]);
    *lstm = (struct lstm){
        .steps = (size_t)steps,
        .batch = (size_t)batch,
        .depth = (size_t)depth,
        .units = (size_t)units,
        .candidate_at = (size_t)(call->def->variant * units),
        .forget_at = (size_t)((CANDIDATE_SECOND + CANDIDATE_THIRD - call->def->variant) * units),
        .forget_bias = params->forget_bias,
        .clip = params->cell_clip,
        .peepholes = peepholes,
    };
    for (int i = 0; i < OPERANDS; i++) lstm->in[i] = call->in[first + i]->data;
    return NULL;
}

static float sigmoid(float x) { return 1 / (1 + expf(-x)); }

static float peek(const struct lstm *lstm, int peephole, size_t unit, float cell) {
    return lstm->peepholes ? lstm->in[peephole][unit] * cell : 0;
}

// Finishes one row, from `at` in the outputs, given the sums for its gates.
static void apply_gates(const struct lstm *lstm, const float *sums, const float *cells, size_t at) {
    for (size_t u = 0; u < lstm->units; u++) {
        float results[RESULTS];
        results[INPUT_GATE] = sigmoid(sums[u] + peek(lstm, INPUT_PEEPHOLE, u, cells[u]));
        results[FORGET_GATE] =
            sigmoid(sums[lstm->forget_at + u] + lstm->forget_bias + peek(lstm, FORGET_PEEPHOLE, u, cells[u]));
        results[CANDIDATE] = tanhf(sums[lstm->candidate_at + u]);
        float cell = results[CANDIDATE] * results[INPUT_GATE] + cells[u] * results[FORGET_GATE];
        results[CELL] = lstm->clip > 0 && fabsf(cell) > lstm->clip ? copysignf(lstm->clip, cell) : cell;
        results[SQUASHED_CELL] = tanhf(results[CELL]);
        results[OUTPUT_GATE] =
            sigmoid(sums[(GATES - 1) * lstm->units + u] + peek(lstm, OUTPUT_PEEPHOLE, u, results[CELL]));
        results[HIDDEN] = results[OUTPUT_GATE] * results[SQUASHED_CELL];
        for (int i = 0; i < RESULTS; i++) lstm->out[i][at + u] = results[i];
    }
}

// Multiplies `rows` rows of `depth` elements by the weights from row `first` on. The product is in scratch space.
static gdbg_status *weigh(struct kernel_call *call, const struct lstm *lstm, const float *from, size_t rows,
                          size_t first, size_t depth, float **out) {
    size_t width = GATES * lstm->units;
    TRY(SCRATCH(call, *out, rows * width));
    struct gemm gemm = {rows, width, depth, {from, depth}, {lstm->in[WEIGHTS] + first * width, width}, *out, width};
    return product_run(&(struct product){DT_FLOAT32, gemm, .count = 1}, call->pool, call->scratch);
}

// Steps past the length are zero.
static gdbg_status *lstm_compute(struct kernel_call *call) {
    struct lstm lstm;
    struct shape shape;
    TRY(read_lstm(call, &lstm, &shape));
    for (int i = 0; i < RESULTS; i++) {
        TRY(kernel_output_zeros(call, i, &shape));
        lstm.out[i] = call->out[i]->data;
    }
    if (call->out[0]->count == 0) return NULL;
    float *from_inputs = NULL, *sums = NULL;
    TRY(weigh(call, &lstm, lstm.in[X], lstm.steps * lstm.batch, 0, lstm.depth, &from_inputs));
    const float *cells = lstm.in[CELL_BEFORE], *hidden = lstm.in[HIDDEN_BEFORE];
    size_t width = GATES * lstm.units;
    for (size_t first = 0; first < lstm.steps * lstm.batch; first += lstm.batch) {
        TRY(weigh(call, &lstm, hidden, lstm.batch, lstm.depth, lstm.units, &sums));
        for (size_t row = 0; row < lstm.batch; row++, sums += width, from_inputs += width) {
            for (size_t i = 0; i < width; i++) sums[i] += from_inputs[i] + lstm.in[BIAS][i];
            apply_gates(&lstm, sums, cells + row * lstm.units, (first + row) * lstm.units);
        }
        cells = lstm.out[CELL] + first * lstm.units;
        hidden = lstm.out[HIDDEN] + first * lstm.units;
    }
    return NULL;
}

const struct kernel_def lstm_kernels[] = {
    {"LSTMBlockCell", DT_FLOAT32, lstm_compute, lstm_prepare, .variant = CANDIDATE_SECOND},
    {"BlockLSTM", DT_FLOAT32, lstm_compute, lstm_prepare, .variant = CANDIDATE_SECOND},
    {"BlockLSTMV2", DT_FLOAT32, lstm_compute, lstm_prepare, .variant = CANDIDATE_THIRD},
    {0},
};
