// The fused LSTM of tf.contrib.rnn: one step (LSTMBlockCell) or a sequence (BlockLSTM), and their gradients. Only
// float32.
#include "runtime/kernels/nn/recurrent.h"

#include <inttypes.h>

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

// The operands start at input `first`.
static gdbg_status *read_lstm(const struct kernel_call *call, int first, struct lstm *lstm, struct shape *results) {
    const struct lstm_params *params = call->params;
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

static float peek(const struct lstm *lstm, int peephole, size_t unit, float cell) {
    return lstm->peepholes ? lstm->in[peephole][unit] * cell : 0;
}

// Finishes one row, from `at` in the outputs, given the sums for its gates.
static void apply_gates(const struct lstm *lstm, const float *sums, const float *cells, size_t at) {
    for (size_t u = 0; u < lstm->units; u++) {
        float results[RESULTS];
        results[INPUT_GATE] = logistic(sums[u] + peek(lstm, INPUT_PEEPHOLE, u, cells[u]));
        results[FORGET_GATE] =
            logistic(sums[lstm->forget_at + u] + lstm->forget_bias + peek(lstm, FORGET_PEEPHOLE, u, cells[u]));
        results[CANDIDATE] = tanhf(sums[lstm->candidate_at + u]);
        float cell = results[CANDIDATE] * results[INPUT_GATE] + cells[u] * results[FORGET_GATE];
        results[CELL] = lstm->clip > 0 && fabsf(cell) > lstm->clip ? copysignf(lstm->clip, cell) : cell;
        results[SQUASHED_CELL] = tanhf(results[CELL]);
        results[OUTPUT_GATE] =
            logistic(sums[(GATES - 1) * lstm->units + u] + peek(lstm, OUTPUT_PEEPHOLE, u, results[CELL]));
        results[HIDDEN] = results[OUTPUT_GATE] * results[SQUASHED_CELL];
        for (int i = 0; i < RESULTS; i++) lstm->out[i][at + u] = results[i];
    }
}

// Multiplies `rows` rows of `depth` elements by the weights from row `first` on. The product is in scratch space.
static gdbg_status *weigh(struct kernel_call *call, const struct lstm *lstm, const float *from, size_t rows,
                          size_t first, size_t depth, float **out) {
    size_t width = GATES * lstm->units;
    TRY(SCRATCH(call, *out, rows * width));
    return multiply_into(call, *out, rows, width, depth, rows_at(from, depth),
                         rows_at(lstm->in[WEIGHTS] + first * width, width));
}

// Steps past the length are zero.
static gdbg_status *lstm_compute(struct kernel_call *call) {
    struct lstm lstm;
    struct shape shape;
    TRY(read_lstm(call, call->in_count - OPERANDS, &lstm, &shape));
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

// Gradients

struct lstm_gradient {
    struct lstm lstm;
    const float *saved[RESULTS]; // what the forward op gave
    const float *cells, *hidden; // the gradients of those, for each step
    float *gates;                // of the sums, for each step
    float *cell, *state;         // of what a step was given, from the last step back
    float *peepholes[3];
};

// After the operands come `saved_count` results of the forward op, and two gradients.
static gdbg_status *read_gradient(struct kernel_call *call, int first, int saved_count, struct lstm_gradient *out) {
    struct shape shape;
    *out = (struct lstm_gradient){0};
    TRY(read_lstm(call, first, &out->lstm, &shape));
    for (int i = first + OPERANDS; i < call->in_count; i++) TRY(kernel_expect_shape(call, i, &shape));
    for (int i = 0; i < saved_count; i++) out->saved[i] = call->in[first + OPERANDS + i]->data;
    out->cells = call->in[call->in_count - 2]->data;
    out->hidden = call->in[call->in_count - 1]->data;
    return SCRATCH_ZEROED(call, out->state, out->lstm.batch * out->lstm.units);
}

static void step_back(const struct lstm_gradient *gradient, size_t step) {
    const struct lstm *lstm = &gradient->lstm;
    const float *const *saved = gradient->saved;
    size_t units = lstm->units, count = lstm->batch * units;
    const float *before = step ? saved[CELL] + (step - 1) * count : lstm->in[CELL_BEFORE];
    for (size_t i = 0, at = step * count; i < count; i++, at++) {
        size_t u = i % units;
        float hidden = gradient->hidden[at] + gradient->state[i];
        float output = logistic_slope(saved[OUTPUT_GATE][at]) * hidden * saved[SQUASHED_CELL][at];
        float cell = tanh_slope(saved[SQUASHED_CELL][at]) * hidden * saved[OUTPUT_GATE][at] + gradient->cells[at] +
                     gradient->cell[i] + peek(lstm, OUTPUT_PEEPHOLE, u, output);
        float input = logistic_slope(saved[INPUT_GATE][at]) * cell * saved[CANDIDATE][at];
        float forget = logistic_slope(saved[FORGET_GATE][at]) * cell * before[i];
        float *gates = gradient->gates + (at - u) * GATES + u;
        gates[0] = input;
        gates[lstm->candidate_at] = tanh_slope(saved[CANDIDATE][at]) * cell * saved[INPUT_GATE][at];
        gates[lstm->forget_at] = forget;
        gates[(GATES - 1) * units] = output;
        gradient->cell[i] = cell * saved[FORGET_GATE][at] + peek(lstm, INPUT_PEEPHOLE, u, input) +
                            peek(lstm, FORGET_PEEPHOLE, u, forget);
        if (!lstm->peepholes) continue;
        gradient->peepholes[0][u] += input * before[i];
        gradient->peepholes[1][u] += forget * before[i];
        gradient->peepholes[2][u] += output * saved[CELL][at];
    }
}

// The outputs are the gradients of the earlier cell, of the gates' sums and of the peepholes.
static gdbg_status *cell_gradient_compute(struct kernel_call *call) {
    struct lstm_gradient gradient;
    TRY(read_gradient(call, 0, HIDDEN, &gradient));
    TRY(kernel_output_zeros(call, 0, &call->in[CELL_BEFORE]->shape));
    TRY(kernel_output(call, 1, SHAPE((int64_t)gradient.lstm.batch, GATES * (int64_t)gradient.lstm.units)));
    gradient.cell = call->out[0]->data;
    gradient.gates = call->out[1]->data;
    for (int i = 0; i < 3; i++) {
        TRY(kernel_output_zeros(call, 2 + i, &call->in[INPUT_PEEPHOLE + i]->shape));
        gradient.peepholes[i] = call->out[2 + i]->data;
    }
    step_back(&gradient, 0);
    return NULL;
}

// The outputs are the gradients of the operands.
static gdbg_status *sequence_gradient_compute(struct kernel_call *call) {
    struct lstm_gradient gradient;
    float *out[OPERANDS], *states = NULL;
    TRY(read_gradient(call, 1, RESULTS, &gradient));
    for (int i = 0; i < OPERANDS; i++) {
        TRY(kernel_output_zeros(call, i, &call->in[1 + i]->shape));
        out[i] = call->out[i]->data;
    }
    const struct lstm *lstm = &gradient.lstm;
    size_t batch = lstm->batch, units = lstm->units, depth = lstm->depth, width = GATES * units,
           rows = lstm->steps * batch;
    if (rows * units == 0) return NULL;
    TRY(SCRATCH(call, gradient.gates, rows * width));
    gradient.cell = out[CELL_BEFORE];
    gradient.state = out[HIDDEN_BEFORE];
    for (int i = 0; i < 3; i++) gradient.peepholes[i] = out[INPUT_PEEPHOLE + i];
    for (size_t step = lstm->steps; step--;) {
        step_back(&gradient, step);
        TRY(multiply_into(call, gradient.state, batch, units, width,
                          rows_at(gradient.gates + step * batch * width, width),
                          columns_at(lstm->in[WEIGHTS] + depth * width, width)));
    }
    TRY(SCRATCH(call, states, rows * units));
    memcpy(states, lstm->in[HIDDEN_BEFORE], batch * units * sizeof *states);
    memcpy(states + batch * units, gradient.saved[HIDDEN], (rows - batch) * units * sizeof *states);
    struct matrix gates = rows_at(gradient.gates, width);
    add_rows(out[BIAS], gradient.gates, rows, width);
    TRY(multiply_into(call, out[X], rows, depth, width, gates, columns_at(lstm->in[WEIGHTS], width)));
    TRY(multiply_into(call, out[WEIGHTS], depth, width, rows, columns_at(lstm->in[X], depth), gates));
    return multiply_into(call, out[WEIGHTS] + depth * width, units, width, rows, columns_at(states, units), gates);
}

const struct kernel_def TYPED(lstm_kernels)[] = {
    {"LSTMBlockCell", DT_FLOAT32, lstm_compute, lstm_prepare, .variant = CANDIDATE_SECOND},
    {"BlockLSTM", DT_FLOAT32, lstm_compute, lstm_prepare, .variant = CANDIDATE_SECOND},
    {"BlockLSTMV2", DT_FLOAT32, lstm_compute, lstm_prepare, .variant = CANDIDATE_THIRD},
    {"LSTMBlockCellGrad", DT_FLOAT32, cell_gradient_compute, lstm_prepare, .variant = CANDIDATE_SECOND},
    {"BlockLSTMGrad", DT_FLOAT32, sequence_gradient_compute, lstm_prepare, .variant = CANDIDATE_SECOND},
    {"BlockLSTMGradV2", DT_FLOAT32, sequence_gradient_compute, lstm_prepare, .variant = CANDIDATE_THIRD},
    {0},
};
