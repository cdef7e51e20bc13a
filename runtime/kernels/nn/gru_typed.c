// The fused GRU cell of tf.contrib.rnn, and its gradient. The weights have rows for x and then for the state. Those of
// the gates have columns for the reset gate and then for the update gate.
#include "runtime/kernels/nn/recurrent.h"

enum { X, HIDDEN_BEFORE, GATE_WEIGHTS, CANDIDATE_WEIGHTS, GATE_BIAS, CANDIDATE_BIAS, OPERANDS };
enum { RESET, UPDATE, CANDIDATE, HIDDEN, RESULTS }; // the gradient takes these next, with its own for the last

struct gru {
    size_t batch, depth, units;
    const elem *in[OPERANDS + RESULTS];
};

static gdbg_status *read_gru(const struct kernel_call *call, struct gru *gru) {
    for (int i = X; i <= HIDDEN_BEFORE; i++) TRY(kernel_expect_rank(call, i, 2));
    int64_t batch = call->in[X]->shape.dims[0], depth = call->in[X]->shape.dims[1];
    int64_t units = call->in[HIDDEN_BEFORE]->shape.dims[1];
    TRY(kernel_expect_shape(call, HIDDEN_BEFORE, SHAPE(batch, units)));
    TRY(kernel_expect_shape(call, GATE_WEIGHTS, SHAPE(depth + units, 2 * units)));
    TRY(kernel_expect_shape(call, CANDIDATE_WEIGHTS, SHAPE(depth + units, units)));
    TRY(kernel_expect_shape(call, GATE_BIAS, SHAPE(2 * units)));
    TRY(kernel_expect_shape(call, CANDIDATE_BIAS, SHAPE(units)));
    for (int i = OPERANDS; i < call->in_count; i++) TRY(kernel_expect_same_shape(call, HIDDEN_BEFORE, i));
    *gru = (struct gru){(size_t)batch, (size_t)depth, (size_t)units};
    for (int i = 0; i < OPERANDS + RESULTS; i++) gru->in[i] = call->in[MIN(i, call->in_count - 1)]->data;
    return NULL;
}

// [x, state] * weights + bias, in scratch space.
static gdbg_status *weigh(struct kernel_call *call, const struct gru *gru, const elem *state, int weights, elem **out) {
    size_t width = weights == GATE_WEIGHTS ? 2 * gru->units : gru->units, count = gru->batch * width;
    const elem *matrix = gru->in[weights], *bias = gru->in[weights + GATE_BIAS - GATE_WEIGHTS];
    elem *sums = NULL;
    TRY(SCRATCH(call, sums, 2 * count));
    TRY(multiply_into(call, sums, gru->batch, width, gru->depth, rows_at(gru->in[X], gru->depth),
                      rows_at(matrix, width)));
    TRY(multiply_into(call, sums + count, gru->batch, width, gru->units, rows_at(state, gru->units),
                      rows_at(matrix + gru->depth * width, width)));
    for (size_t i = 0; i < count; i++) sums[i] += sums[count + i] + bias[i % width];
    *out = sums;
    return NULL;
}

// Where the reset gate of element `at` of the state is, among both gates.
static size_t gate_place(const struct gru *gru, size_t at) { return at + at / gru->units * gru->units; }

static gdbg_status *gru_compute(struct kernel_call *call) {
    struct gru gru;
    elem *out[RESULTS], *sums = NULL;
    TRY(read_gru(call, &gru));
    for (int i = 0; i < RESULTS; i++) {
        TRY(kernel_output(call, i, &call->in[HIDDEN_BEFORE]->shape));
        out[i] = call->out[i]->data;
    }
    const elem *before = gru.in[HIDDEN_BEFORE];
    size_t count = gru.batch * gru.units;
    TRY(weigh(call, &gru, before, GATE_WEIGHTS, &sums));
    for (size_t i = 0; i < count; i++) {
        out[RESET][i] = logistic(sums[gate_place(&gru, i)]);
        out[UPDATE][i] = logistic(sums[gate_place(&gru, i) + gru.units]);
        out[HIDDEN][i] = before[i] * out[RESET][i];
    }
    TRY(weigh(call, &gru, out[HIDDEN], CANDIDATE_WEIGHTS, &sums));
    for (size_t i = 0; i < count; i++) {
        out[CANDIDATE][i] = MATH(tanh)(sums[i]);
        out[HIDDEN][i] = out[UPDATE][i] * (before[i] - out[CANDIDATE][i]) + out[CANDIDATE][i];
    }
    return NULL;
}

// Takes the gradient of some sums back through their weights: adds to that of x, and sets that of the state.
static gdbg_status *unweigh(struct kernel_call *call, const struct gru *gru, const elem *sums, int weights,
                            elem *state) {
    size_t width = weights == GATE_WEIGHTS ? 2 * gru->units : gru->units;
    const elem *matrix = gru->in[weights];
    elem *x = NULL;
    TRY(SCRATCH(call, x, gru->batch * gru->depth));
    TRY(multiply_into(call, x, gru->batch, gru->depth, width, rows_at(sums, width), columns_at(matrix, width)));
    add_rows(call->out[X]->data, x, 1, gru->batch * gru->depth);
    return multiply_into(call, state, gru->batch, gru->units, width, rows_at(sums, width),
                         columns_at(matrix + gru->depth * width, width));
}

// The outputs are the gradients of x, of the state, of the candidate's sums and of the gates' sums.
static gdbg_status *gru_gradient_compute(struct kernel_call *call) {
    struct gru gru;
    elem *reset_state = NULL;
    TRY(read_gru(call, &gru));
    for (int i = 0; i < 3; i++) TRY(kernel_output_zeros(call, i, &call->in[MIN(i, HIDDEN_BEFORE)]->shape));
    TRY(kernel_output(call, 3, SHAPE((int64_t)gru.batch, 2 * (int64_t)gru.units)));
    size_t count = gru.batch * gru.units;
    TRY(SCRATCH(call, reset_state, count));
    const elem *const *saved = gru.in + OPERANDS, *before = gru.in[HIDDEN_BEFORE], *gradient = saved[HIDDEN];
    elem *state = call->out[1]->data, *candidate = call->out[2]->data, *gates = call->out[3]->data;
    for (size_t i = 0; i < count; i++)
        candidate[i] = gradient[i] * (1 - saved[UPDATE][i]) * tanh_slope(saved[CANDIDATE][i]);
    TRY(unweigh(call, &gru, candidate, CANDIDATE_WEIGHTS, reset_state));
    for (size_t i = 0; i < count; i++) {
        elem *both = gates + gate_place(&gru, i);
        both[0] = reset_state[i] * before[i] * logistic_slope(saved[RESET][i]);
        both[gru.units] = gradient[i] * (before[i] - saved[CANDIDATE][i]) * logistic_slope(saved[UPDATE][i]);
    }
    TRY(unweigh(call, &gru, gates, GATE_WEIGHTS, state));
    for (size_t i = 0; i < count; i++) state[i] += reset_state[i] * saved[RESET][i] + gradient[i] * saved[UPDATE][i];
    return NULL;
}

const struct kernel_def TYPED(gru_kernels)[] = {
    {"GRUBlockCell", ELEM_DTYPE, gru_compute},
    {"GRUBlockCellGrad", ELEM_DTYPE, gru_gradient_compute},
    {0},
};
