// RNN, GRU and LSTM: their attributes and shapes.
#include "runtime/kernels/onnx/recurrent_attention/recurrent.h"
#include "runtime/kernels/device/support.h"

#include <inttypes.h>
#include <math.h>

// The next of a list of parameters, which only the activations that have such a parameter take from.
static void take_parameter(const struct attr *list, int *taken, float *parameter) {
    if (*taken < list->count) *parameter = list->floats[(*taken)++];
}

// In a list that has `each` for each direction.
static const char *usual_activation(int each, int index) { return each > 1 && index % each == 0 ? "Sigmoid" : "Tanh"; }

static gdbg_status *read_activations(const struct node *node, struct recurrent_attrs *attrs) {
    const struct attr *names = attr_list(node, "activations", ATTR_STRING);
    const struct attr *alphas = attr_list(node, "activation_alpha", ATTR_FLOAT);
    const struct attr *betas = attr_list(node, "activation_beta", ATTR_FLOAT);
    int each = attrs->cell == CELL_RNN ? 1 : (int)attrs->cell - 1, needed = each * (int)attrs->directions;
    // The default of RNN has two, whatever its direction.
    if (names->count != 0 && names->count != needed && !(attrs->cell == CELL_RNN && names->count == 2))
        return INVALID("there are %d activations, but it needs %d for each direction", names->count, each);
    for (int i = 0, alphas_taken = 0, betas_taken = 0; i < needed; i++) {
        struct named_activation *activation = &attrs->activations[i / each][i % each];
        TRY(activation_named(names->count ? names->strings[i] : bytes_of(usual_activation(each, i)), activation));
        if (activation->parameter_count >= 1) take_parameter(alphas, &alphas_taken, &activation->alpha);
        if (activation->parameter_count >= 2) take_parameter(betas, &betas_taken, &activation->beta);
    }
    return NULL;
}

gdbg_status *recurrent_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct recurrent_attrs *attrs = NULL;
    TRY(KERNEL_PARAMS(setup, attrs));
    attrs->cell = (enum recurrent_cell)setup->def->variant;
    struct bytes direction = attr_string(node, "direction");
    attrs->directions = bytes_is(direction, "bidirectional") ? 2 : 1;
    attrs->reversed = bytes_is(direction, "reverse");
    bool is_forward = bytes_is(direction, "forward") || bytes_is(direction, "foward"); // the default of the first GRU
    if (attrs->directions == 1 && !attrs->reversed && !is_forward)
        return INVALID("direction is \"%.*s\", not forward, reverse or bidirectional", BYTES_ARGS(direction));
    TRY(attr_expect_within(node, "layout", 0, 1));
    attrs->batch_first = attr_int(node, "layout");
    attrs->couples_gates = attr_int(node, "input_forget");
    attrs->linear_before_reset = attr_int(node, "linear_before_reset");
    attrs->clip = node_attr(node, "clip") ? attr_float(node, "clip") : INFINITY;
    if (!(attrs->clip > 0)) return INVALID("clip is %g, but must be positive", attrs->clip);
    return read_activations(node, attrs);
}

static gdbg_status *read_sizes(const struct kernel_call *call, struct recurrent_layer *layer) {
    for (int i = RNN_X; i <= RNN_R; i++) TRY(kernel_expect_rank(call, i, 3));
    const struct recurrent_attrs *attrs = layer->attrs;
    const int64_t *x = call->in[RNN_X]->shape.dims;
    bool transposed = layer->product;
    int64_t hidden = call->in[RNN_R]->shape.dims[transposed ? 1 : 2], directions = (int64_t)attrs->directions;
    if (node_attr(call->node, "hidden_size")) {
        TRY(attr_expect_within(call->node, "hidden_size", 0, INT32_MAX));
        hidden = attr_int(call->node, "hidden_size");
    }
    int64_t gates = attrs->cell * hidden;
    TRY(kernel_expect_shape(call, RNN_W, transposed ? SHAPE(directions, x[2], gates) : SHAPE(directions, gates, x[2])));
    TRY(kernel_expect_shape(call, RNN_R,
                            transposed ? SHAPE(directions, hidden, gates) : SHAPE(directions, gates, hidden)));
    TRY(argument_expect_shape(call, RNN_B, SHAPE(directions, 2 * gates)));
    TRY(argument_expect_shape(call, RNN_PEEPHOLES, SHAPE(directions, 3 * hidden)));
    layer->steps = (size_t)x[attrs->batch_first];
    layer->batch = (size_t)x[!attrs->batch_first];
    layer->input_size = (size_t)x[2];
    layer->hidden_size = (size_t)hidden;
    return NULL;
}

static gdbg_status *read_lengths(const struct kernel_call *call, struct recurrent_layer *layer) {
    TRY(argument_expect_shape(call, RNN_LENGTHS, SHAPE((int64_t)layer->batch)));
    layer->lengths = argument_data(call, RNN_LENGTHS);
    for (size_t item = 0; layer->lengths && item < layer->batch; item++) {
        int32_t length = layer->lengths[item];
        if (length < 0 || (size_t)length > layer->steps)
            return INVALID("sequence_lens[%zu] is %" PRId32 ", but X has %zu steps", item, length, layer->steps);
    }
    return NULL;
}

static gdbg_status *output_of_zeros(struct kernel_call *call, int position, const struct shape *shape,
                                    gdbg_tensor **out) {
    int slot = onnx_output_slot(call, position);
    if (slot < 0) return NULL;
    TRY(kernel_output_zeros(call, slot, shape));
    *out = call->out[slot];
    return NULL;
}

gdbg_status *recurrent_compute_with(struct kernel_call *call, recurrent_product_fn *product) {
    const struct recurrent_attrs *attrs = call->params;
    struct recurrent_layer layer = {call, attrs, product};
    TRY(read_sizes(call, &layer));
    TRY(read_lengths(call, &layer));
    int64_t steps = (int64_t)layer.steps, batch = (int64_t)layer.batch, hidden = (int64_t)layer.hidden_size;
    int64_t directions = (int64_t)attrs->directions;
    struct shape state = attrs->batch_first ? *SHAPE(batch, directions, hidden) : *SHAPE(directions, batch, hidden);
    struct shape all =
        attrs->batch_first ? *SHAPE(batch, steps, directions, hidden) : *SHAPE(steps, directions, batch, hidden);
    size_t count = 0;
    TRY(shape_count(&all, &count));
    TRY(argument_expect_shape(call, RNN_INITIAL_H, &state));
    TRY(argument_expect_shape(call, RNN_INITIAL_C, &state));
    TRY(output_of_zeros(call, 0, &all, &layer.y));
    TRY(output_of_zeros(call, 1, &state, &layer.y_h));
    TRY(output_of_zeros(call, 2, &state, &layer.y_c));
    if (count == 0) return NULL;
    if (call->device) return recurrent_launch(CORE_ENV(call), &layer);
    return (call->in[RNN_X]->dtype == DT_FLOAT64 ? recurrent_run_f64 : recurrent_run_f32)(CORE_ENV(call), &layer);
}

static gdbg_status *recurrent_compute(struct kernel_call *call) { return recurrent_compute_with(call, NULL); }

// A device has the cells that frameworks export.
static bool device_recurs(const struct node *node, struct kernel_choice choice) {
    const struct attr *names = attr_list(node, "activations", ATTR_STRING);
    int cell = choice.def->variant, each = cell == CELL_RNN ? 1 : cell - 1;
    for (int i = 0; i < names->count; i++) {
        if (!bytes_is(names->strings[i], usual_activation(each, i))) return false;
    }
    if (cell == CELL_GRU && !attr_int(node, "linear_before_reset")) return false;
    return device_computes(node, choice) && !node_attr(node, "clip") && !attr_int(node, "input_forget") &&
           node_input_at(node, RNN_PEEPHOLES) < 0;
}

#define RECURRENT(op, dtype) \
    { #op, dtype, recurrent_compute, recurrent_prepare, .variant = CELL_##op, ALL_OPSETS, ON_DEVICE(device_recurs) }

const struct kernel_def onnx_recurrent_kernels[] = {
    RECURRENT(GRU, DT_FLOAT32),
    RECURRENT(GRU, DT_FLOAT64),
    RECURRENT(LSTM, DT_FLOAT32),
    RECURRENT(LSTM, DT_FLOAT64),
    RECURRENT(RNN, DT_FLOAT32),
    RECURRENT(RNN, DT_FLOAT64),
    {0},
};
