// CudnnRNN and its gradient, on the CPU. The gates of an LSTM are input, forget, candidate and output. Those of a GRU
// are reset, update and candidate, and its reset gate scales the state after the weights and the bias.
//
// A sequence is a matrix with a row for each step of each example, in the input's order. The gradient runs the network
// again, so the reserve space holds only what dropout multiplied the inputs of the later layers by.
#include "base/interrupt.h"
#include "runtime/kernels/nn/cudnn_layout.h"
#include "runtime/kernels/nn/recurrent.h"

enum { SEQUENCE, HIDDEN, CELL, PARAMETERS, LENGTHS }; // inputs; the first four are also the order of outputs
enum { RESERVE = 3 };
enum { WHOLE_SEQUENCES, GIVEN_LENGTHS }; // a row's `variant`

// What a pass leaves for the gradient: a row for each of the sequence, which is zero past an example's length.
struct rnn_trace {
    struct rnn_places places;
    const elem *input;
    elem *gates;                       // their sums from the input, and then their values
    elem *hidden_before, *cell_before; // a GRU has no cell, and keeps the state's sum for the candidate there
    elem *squashed_cell, *result;      // the second is before any projection
};

struct rnn {
    struct kernel_call *call;
    struct rnn_layout layout;
    enum rnn_cell cell;
    size_t steps, batch, rows, width; // the last is of all gates
    bool batch_major;
    const int32_t *lengths; // or NULL
    const elem *parameters, *masks;
    struct shape shapes[PARAMETERS]; // of the outputs
    struct rnn_trace *traces;
};

static size_t layer_width(const struct rnn *rnn) { return rnn->layout.directions * rnn->layout.outputs; }
static size_t mask_count(const struct rnn *rnn) { return (rnn->layout.layers - 1) * rnn->rows * layer_width(rnn); }

// The row that a pass comes to in a turn, or SIZE_MAX if the example does not reach it.
static size_t row_of(const struct rnn *rnn, size_t pass, size_t turn, size_t example) {
    size_t step = pass % rnn->layout.directions ? rnn->steps - 1 - turn : turn;
    if (rnn->lengths && step >= (size_t)rnn->lengths[example]) return SIZE_MAX;
    return rnn->batch_major ? example * rnn->steps + step : step * rnn->batch + example;
}

static gdbg_status *read_lengths(const struct kernel_call *call, struct rnn *rnn) {
    TRY(kernel_expect_shape(call, LENGTHS, SHAPE((int64_t)rnn->batch)));
    rnn->lengths = call->in[LENGTHS]->data;
    for (size_t i = 0; i < rnn->batch; i++) {
        if ((size_t)rnn->lengths[i] > rnn->steps)
            return INVALID("sequence_lengths[%zu] is %d, but the input has %zu steps", i, rnn->lengths[i], rnn->steps);
    }
    return NULL;
}

// Whichever axis of the states' shape is the batch, cuDNN reads them pass by pass.
static gdbg_status *read_rnn(struct kernel_call *call, struct rnn *rnn) {
    const struct rnn_options *options = call->params;
    int state = options->cell == CELL_LSTM ? CELL : HIDDEN, batch_axis = !options->batch_major;
    TRY(kernel_expect_rank(call, SEQUENCE, 3));
    TRY(kernel_expect_rank(call, state, 3));
    struct shape sequence = call->in[SEQUENCE]->shape, states = call->in[state]->shape;
    int64_t layers = states.dims[!batch_axis] / (int64_t)options->directions;
    *rnn = (struct rnn){call, .cell = options->cell, .steps = (size_t)sequence.dims[!batch_axis],
                        .batch = (size_t)sequence.dims[batch_axis], .batch_major = options->batch_major};
    TRY(rnn_layout_of(options, layers, states.dims[2], sequence.dims[2], &rnn->layout));
    rnn->rows = rnn->steps * rnn->batch;
    rnn->width = rnn->layout.gates * rnn->layout.units;
    states.dims[batch_axis] = sequence.dims[batch_axis];
    states.dims[!batch_axis] = layers * (int64_t)options->directions;
    if (state == CELL) TRY(kernel_expect_shape(call, CELL, &states));
    if (state == CELL) rnn->shapes[CELL] = states;
    states.dims[2] = (int64_t)rnn->layout.outputs;
    sequence.dims[2] = (int64_t)layer_width(rnn);
    rnn->shapes[HIDDEN] = states;
    rnn->shapes[SEQUENCE] = sequence;
    TRY(kernel_expect_shape(call, HIDDEN, &states));
    TRY(kernel_expect_shape(call, PARAMETERS, SHAPE((int64_t)rnn->layout.count)));
    rnn->parameters = call->in[PARAMETERS]->data;
    if (call->def->variant == GIVEN_LENGTHS) TRY(read_lengths(call, rnn));
    return SCRATCH_ZEROED(call, rnn->traces, rnn->layout.layers * rnn->layout.directions);
}

// One step of one example. `sums` are those from the state. Changes the cell, if there is one.
static void step_forward(const struct rnn *rnn, const struct rnn_trace *trace, size_t row, const elem *sums,
                         elem *cell) {
    size_t units = rnn->layout.units, at = row * units;
    elem *gates = trace->gates + row * rnn->width;
    const elem *input_bias = rnn->parameters + trace->places.input_bias;
    const elem *state_bias = rnn->parameters + trace->places.state_bias;
    size_t plain = rnn->cell == CELL_GRU ? 2 * units : rnn->width;
    for (size_t i = 0; i < rnn->width; i++) gates[i] += input_bias[i] + (i < plain ? sums[i] + state_bias[i] : 0);
    for (size_t u = 0; u < units; u++, at++) {
        elem *gate = gates + u;
        if (rnn->cell == CELL_LSTM) {
            for (size_t i = 0; i < 4; i++)
                gate[i * units] = i == 2 ? MATH(tanh)(gate[i * units]) : logistic(gate[i * units]);
            trace->cell_before[at] = cell[u];
            cell[u] = gate[units] * cell[u] + gate[0] * gate[2 * units];
            trace->squashed_cell[at] = MATH(tanh)(cell[u]);
            trace->result[at] = gate[3 * units] * trace->squashed_cell[at];
        } else if (rnn->cell == CELL_GRU) {
            for (size_t i = 0; i < 2; i++) gate[i * units] = logistic(gate[i * units]);
            trace->cell_before[at] = sums[plain + u] + state_bias[plain + u];
            gate[plain] = MATH(tanh)(gate[plain] + gate[0] * trace->cell_before[at]);
            trace->result[at] = (1 - gate[units]) * gate[plain] + gate[units] * trace->hidden_before[at];
        } else {
            trace->result[at] = rnn->cell == CELL_TANH ? MATH(tanh)(*gate) : elem_max(*gate, 0);
        }
    }
}

static gdbg_status *start_trace(struct rnn *rnn, size_t pass, const elem *input) {
    struct rnn_trace *trace = &rnn->traces[pass];
    size_t count = rnn->rows * rnn->layout.units;
    *trace = (struct rnn_trace){rnn_places_of(&rnn->layout, pass), input};
    TRY(SCRATCH(rnn->call, trace->gates, rnn->rows * rnn->width));
    TRY(SCRATCH_ZEROED(rnn->call, trace->hidden_before, rnn->rows * rnn->layout.outputs));
    TRY(SCRATCH_ZEROED(rnn->call, trace->cell_before, 3 * count));
    trace->squashed_cell = trace->cell_before + count;
    trace->result = trace->squashed_cell + count;
    size_t inputs = trace->places.inputs;
    return multiply_into(rnn->call, trace->gates, rnn->rows, rnn->width, inputs, rows_at(input, inputs),
                         columns_at(rnn->parameters + trace->places.input_weights, inputs));
}

// Takes the pass's states from first to last, and writes its columns of the layer's output.
static gdbg_status *pass_forward(struct rnn *rnn, size_t pass, elem *hidden, elem *cells, elem *output) {
    const struct rnn_trace *trace = &rnn->traces[pass];
    size_t units = rnn->layout.units, outputs = rnn->layout.outputs;
    elem *sums = NULL;
    TRY(SCRATCH(rnn->call, sums, rnn->batch * rnn->width));
    for (size_t turn = 0; turn < rnn->steps && rnn->batch; turn++) {
        TRY(interrupt_check());
        TRY(multiply_into(rnn->call, sums, rnn->batch, rnn->width, outputs, rows_at(hidden, outputs),
                          columns_at(rnn->parameters + trace->places.state_weights, outputs)));
        for (size_t example = 0; example < rnn->batch; example++) {
            size_t row = row_of(rnn, pass, turn, example);
            if (row == SIZE_MAX) continue;
            elem *state = hidden + example * outputs;
            memcpy(trace->hidden_before + row * outputs, state, outputs * sizeof *state);
            step_forward(rnn, trace, row, sums + example * rnn->width, cells + example * units);
            if (rnn->layout.projects) {
                TRY(multiply_into(rnn->call, state, 1, outputs, units, rows_at(trace->result + row * units, units),
                                  columns_at(rnn->parameters + trace->places.projection, units)));
            } else {
                memcpy(state, trace->result + row * units, units * sizeof *state);
            }
            memcpy(output + row * layer_width(rnn), state, outputs * sizeof *state);
        }
    }
    return NULL;
}

// Applies the dropout that comes before a layer, to its input or to the gradient of that.
static void drop_out(const struct rnn *rnn, size_t layer, elem *sequence) {
    size_t count = rnn->rows * layer_width(rnn);
    for (size_t i = 0; rnn->masks && layer && i < count; i++) sequence[i] *= rnn->masks[(layer - 1) * count + i];
}

// The input without its padding, which may hold anything.
static gdbg_status *first_input(const struct rnn *rnn, elem **out) {
    size_t inputs = rnn->layout.inputs;
    TRY(SCRATCH_ZEROED(rnn->call, *out, rnn->rows * inputs));
    for (size_t i = 0; i < rnn->rows; i++) {
        size_t row = row_of(rnn, 0, i / rnn->batch, i % rnn->batch);
        if (row != SIZE_MAX)
            memcpy(*out + row * inputs, tensor_element(rnn->call->in[SEQUENCE], row * inputs), inputs * sizeof **out);
    }
    return NULL;
}

// A copy of states, or zeros for a cell that the network lacks.
static gdbg_status *copy_states(const struct rnn *rnn, int input, bool is_cell, elem **out) {
    const struct rnn_layout *layout = &rnn->layout;
    size_t count = layout->layers * layout->directions * rnn->batch * (is_cell ? layout->units : layout->outputs);
    TRY(SCRATCH_ZEROED(rnn->call, *out, count));
    if (!is_cell || rnn->cell == CELL_LSTM) memory_copy(*out, rnn->call->in[input]->data, count * sizeof **out);
    return NULL;
}

// Gives the three results in scratch space.
static gdbg_status *run_forward(struct rnn *rnn, elem *results[PARAMETERS]) {
    const struct rnn_layout *layout = &rnn->layout;
    TRY(first_input(rnn, &results[SEQUENCE]));
    for (int i = HIDDEN; i <= CELL; i++) TRY(copy_states(rnn, i, i == CELL, &results[i]));
    for (size_t layer = 0, pass = 0; layer < layout->layers; layer++) {
        elem *input = results[SEQUENCE];
        drop_out(rnn, layer, input);
        TRY(SCRATCH_ZEROED(rnn->call, results[SEQUENCE], rnn->rows * layer_width(rnn)));
        for (size_t direction = 0; direction < layout->directions; direction++, pass++) {
            TRY(start_trace(rnn, pass, input));
            TRY(pass_forward(rnn, pass, results[HIDDEN] + pass * rnn->batch * layout->outputs,
                             results[CELL] + pass * rnn->batch * layout->units,
                             results[SEQUENCE] + direction * layout->outputs));
        }
    }
    return NULL;
}

static gdbg_status *forward_compute(struct kernel_call *call) {
    const struct rnn_options *options = call->params;
    struct rnn rnn;
    struct philox_reader reader = {0};
    elem *results[PARAMETERS];
    TRY(read_rnn(call, &rnn));
    size_t masks = options->training && options->dropout > 0 ? mask_count(&rnn) : 0;
    TRY(kernel_output(call, RESERVE, SHAPE((int64_t)masks)));
    if (call->out_count > RESERVE + 1) TRY(kernel_output(call, RESERVE + 1, SHAPE(0)));
    if (masks) {
        elem *factors = call->out[RESERVE]->data;
        TRY(stream_take(call, 0, 0, &reader.stream));
        for (size_t i = 0; i < masks; i++)
            factors[i] = philox_float(philox_read(&reader)) < options->dropout ? 0 : 1 / (1 - (elem)options->dropout);
        rnn.masks = factors;
    }
    TRY(run_forward(&rnn, results));
    for (int i = SEQUENCE; i < CELL; i++) TRY(kernel_output_from(call, i, &rnn.shapes[i], results[i]));
    TRY(kernel_output_from(call, CELL, &rnn.shapes[CELL], rnn.cell == CELL_LSTM ? results[CELL] : &(elem){0}));
    return masks ? stream_take(call, 0, masks, &reader.stream) : NULL;
}

// The gradient

// The gradients of a pass's sums from the input and from the state, and of its projected results, by row.
struct rnn_sum_gradients {
    elem *from_input, *from_state, *projected;
};

// Undoes step_forward. `result` is the gradient of that, and becomes the part of the earlier state's that does not go
// through the weights.
static void step_backward(const struct rnn *rnn, const struct rnn_trace *trace, size_t row,
                          const struct rnn_sum_gradients *sums, elem *result, elem *cell) {
    size_t units = rnn->layout.units, at = row * units, first = row * rnn->width;
    for (size_t u = 0; u < units; u++, at++) {
        const elem *gate = trace->gates + first + u;
        elem *sum = sums->from_input + first + u, gradient = result[u];
        result[u] = 0;
        if (rnn->cell == CELL_LSTM) {
            elem through_cell = cell[u] + gradient * gate[3 * units] * tanh_slope(trace->squashed_cell[at]);
            sum[0] = through_cell * gate[2 * units] * logistic_slope(gate[0]);
            sum[units] = through_cell * trace->cell_before[at] * logistic_slope(gate[units]);
            sum[2 * units] = through_cell * gate[0] * tanh_slope(gate[2 * units]);
            sum[3 * units] = gradient * trace->squashed_cell[at] * logistic_slope(gate[3 * units]);
            cell[u] = through_cell * gate[units];
        } else if (rnn->cell == CELL_GRU) {
            sum[2 * units] = gradient * (1 - gate[units]) * tanh_slope(gate[2 * units]);
            sum[units] = gradient * (trace->hidden_before[at] - gate[2 * units]) * logistic_slope(gate[units]);
            sum[0] = sum[2 * units] * trace->cell_before[at] * logistic_slope(gate[0]);
            result[u] = gradient * gate[units];
        } else {
            *sum = gradient * (rnn->cell == CELL_TANH ? tanh_slope(trace->result[at]) : (elem)(trace->result[at] > 0));
        }
        for (size_t i = 0; i < rnn->layout.gates; i++)
            sums->from_state[first + u + i * units] = sum[i * units] * (rnn->cell == CELL_GRU && i == 2 ? gate[0] : 1);
    }
}

// Takes the gradients of the pass's states from last to first. `output` is that of its columns of the layer's output.
static gdbg_status *pass_backward(struct rnn *rnn, size_t pass, elem *hidden, elem *cells, const elem *output,
                                  const struct rnn_sum_gradients *sums) {
    const struct rnn_trace *trace = &rnn->traces[pass];
    size_t units = rnn->layout.units, outputs = rnn->layout.outputs, width = rnn->width;
    elem *turn_sums = NULL, *earlier = NULL, *unprojected = NULL;
    TRY(SCRATCH_ZEROED(rnn->call, turn_sums, rnn->batch * width));
    TRY(SCRATCH(rnn->call, earlier, rnn->batch * outputs));
    TRY(SCRATCH(rnn->call, unprojected, units));
    for (size_t turn = rnn->batch ? rnn->steps : 0; turn--;) {
        TRY(interrupt_check());
        for (size_t example = 0; example < rnn->batch; example++) {
            size_t row = row_of(rnn, pass, turn, example);
            if (row == SIZE_MAX) continue;
            elem *state = hidden + example * outputs;
            add_rows(state, output + row * layer_width(rnn), 1, outputs);
            if (rnn->layout.projects) {
                memcpy(sums->projected + row * outputs, state, outputs * sizeof *state);
                TRY(multiply_into(rnn->call, unprojected, 1, units, outputs, rows_at(state, outputs),
                                  rows_at(rnn->parameters + trace->places.projection, units)));
                memset(state, 0, outputs * sizeof *state);
            }
            step_backward(rnn, trace, row, sums, rnn->layout.projects ? unprojected : state, cells + example * units);
            memcpy(turn_sums + example * width, sums->from_state + row * width, width * sizeof *turn_sums);
        }
        TRY(multiply_into(rnn->call, earlier, rnn->batch, outputs, width, rows_at(turn_sums, width),
                          rows_at(rnn->parameters + trace->places.state_weights, outputs)));
        for (size_t example = 0; example < rnn->batch; example++) {
            if (row_of(rnn, pass, turn, example) != SIZE_MAX)
                add_rows(hidden + example * outputs, earlier + example * outputs, 1, outputs);
        }
    }
    return NULL;
}

// Sets the gradients of the pass's parameters, and adds to that of its input.
static gdbg_status *gather_gradients(struct rnn *rnn, const struct rnn_trace *trace,
                                     const struct rnn_sum_gradients *sums, elem *input) {
    struct kernel_call *call = rnn->call;
    const struct rnn_places *places = &trace->places;
    size_t rows = rnn->rows, width = rnn->width, inputs = places->inputs, outputs = rnn->layout.outputs;
    elem *out = call->out[PARAMETERS]->data, *own = NULL;
    TRY(multiply_into(call, out + places->input_weights, width, inputs, rows, columns_at(sums->from_input, width),
                      rows_at(trace->input, inputs)));
    TRY(multiply_into(call, out + places->state_weights, width, outputs, rows, columns_at(sums->from_state, width),
                      rows_at(trace->hidden_before, outputs)));
    if (rnn->layout.projects) {
        TRY(multiply_into(call, out + places->projection, outputs, rnn->layout.units, rows,
                          columns_at(sums->projected, outputs), rows_at(trace->result, rnn->layout.units)));
    }
    add_rows(out + places->input_bias, sums->from_input, rows, width);
    add_rows(out + places->state_bias, sums->from_state, rows, width);
    TRY(SCRATCH(call, own, rows * inputs));
    TRY(multiply_into(call, own, rows, inputs, width, rows_at(sums->from_input, width),
                      rows_at(rnn->parameters + places->input_weights, inputs)));
    add_rows(input, own, 1, rows * inputs);
    return NULL;
}

// `gradients` are those of the three results, and become those of the three inputs.
static gdbg_status *run_backward(struct rnn *rnn, elem *gradients[PARAMETERS]) {
    const struct rnn_layout *layout = &rnn->layout;
    struct rnn_sum_gradients sums; // every pass writes the same rows
    TRY(SCRATCH_ZEROED(rnn->call, sums.from_input, rnn->rows * rnn->width));
    TRY(SCRATCH_ZEROED(rnn->call, sums.from_state, rnn->rows * rnn->width));
    TRY(SCRATCH_ZEROED(rnn->call, sums.projected, rnn->rows * layout->outputs));
    for (size_t layer = layout->layers; layer--;) {
        const elem *output = gradients[SEQUENCE];
        size_t pass = layer * layout->directions;
        TRY(SCRATCH_ZEROED(rnn->call, gradients[SEQUENCE], rnn->rows * rnn->traces[pass].places.inputs));
        for (size_t direction = 0; direction < layout->directions; direction++, pass++) {
            TRY(pass_backward(rnn, pass, gradients[HIDDEN] + pass * rnn->batch * layout->outputs,
                              gradients[CELL] + pass * rnn->batch * layout->units, output + direction * layout->outputs,
                              &sums));
            TRY(gather_gradients(rnn, &rnn->traces[pass], &sums, gradients[SEQUENCE]));
        }
        drop_out(rnn, layer, gradients[SEQUENCE]);
    }
    return NULL;
}

// After the forward op's inputs come its three results, their gradients, and the reserve space.
static gdbg_status *backward_compute(struct kernel_call *call) {
    const struct rnn_options *options = call->params;
    struct rnn rnn;
    elem *results[PARAMETERS], *gradients[PARAMETERS];
    int first = LENGTHS + (call->def->variant == GIVEN_LENGTHS) + PARAMETERS, reserve = first + PARAMETERS;
    TRY(read_rnn(call, &rnn));
    for (int i = SEQUENCE; i <= (rnn.cell == CELL_LSTM ? CELL : HIDDEN); i++)
        TRY(kernel_expect_shape(call, first + i, &rnn.shapes[i]));
    if (options->dropout > 0 && mask_count(&rnn) && call->in[reserve]->count) {
        TRY(kernel_expect_shape(call, reserve, SHAPE((int64_t)mask_count(&rnn))));
        rnn.masks = call->in[reserve]->data;
    }
    TRY(kernel_output_zeros(call, PARAMETERS, &call->in[PARAMETERS]->shape));
    TRY(run_forward(&rnn, results));
    gradients[SEQUENCE] = call->in[first]->data;
    for (int i = HIDDEN; i <= CELL; i++) TRY(copy_states(&rnn, first + i, i == CELL, &gradients[i]));
    TRY(run_backward(&rnn, gradients));
    for (int i = SEQUENCE; i < CELL; i++) TRY(kernel_output_from(call, i, &call->in[i]->shape, gradients[i]));
    return kernel_output_from(call, CELL, &rnn.shapes[CELL], rnn.cell == CELL_LSTM ? gradients[CELL] : &(elem){0});
}

const struct kernel_def TYPED(cudnn_rnn_kernels)[] = {
    {"CudnnRNN", ELEM_DTYPE, forward_compute, rnn_prepare},
    {"CudnnRNNV2", ELEM_DTYPE, forward_compute, rnn_prepare},
    {"CudnnRNNV3", ELEM_DTYPE, forward_compute, rnn_prepare, .variant = GIVEN_LENGTHS},
    {"CudnnRNNBackprop", ELEM_DTYPE, backward_compute, rnn_prepare},
    {"CudnnRNNBackpropV2", ELEM_DTYPE, backward_compute, rnn_prepare},
    {"CudnnRNNBackpropV3", ELEM_DTYPE, backward_compute, rnn_prepare, .variant = GIVEN_LENGTHS},
    {0},
};
