// The layout, and the ops that measure it and convert to and from separate matrices.
#include "runtime/kernels/nn/cudnn_layout.h"

#include <inttypes.h>

static gdbg_status *cannot_skip_input(void) {
    return status_new(GDBG_UNIMPLEMENTED, "the first layer has no input weights (skip_input), which gdbg cannot run");
}

gdbg_status *rnn_prepare(struct kernel_setup *setup) {
    static const char *const cells[] = {
        [CELL_RELU] = "rnn_relu", [CELL_TANH] = "rnn_tanh", [CELL_LSTM] = "lstm", [CELL_GRU] = "gru"};
    const struct node *node = setup->node;
    struct rnn_options *options = NULL;
    TRY(KERNEL_PARAMS(setup, options));
    while (options->cell < CELL_GRU && !bytes_is(attr_string(node, "rnn_mode"), cells[options->cell])) options->cell++;
    options->directions = bytes_is(attr_string(node, "direction"), "bidirectional") ? 2 : 1;
    options->dropout = attr_float(node, "dropout");
    options->training = attr_bool(node, "is_training");
    options->batch_major = node_attr(node, "time_major") && !attr_bool(node, "time_major");
    options->may_skip_input = bytes_is(attr_string(node, "input_mode"), "auto_select");
    int64_t projection = attr_int(node, "num_proj");
    if (projection < 0 || projection > INT32_MAX || (projection && options->cell != CELL_LSTM))
        return INVALID("num_proj cannot be %" PRId64 " for rnn_mode '%s'", projection, cells[options->cell]);
    options->projection = (size_t)projection;
    if (!(options->dropout >= 0 && options->dropout <= 1))
        return INVALID("dropout must be from 0 to 1, but is %g", options->dropout);
    if (bytes_is(attr_string(node, "input_mode"), "skip_input")) return cannot_skip_input();
    return options->training && options->dropout > 0 ? stream_init(setup, &options->stream) : NULL;
}

static size_t weights_of_pass(const struct rnn_layout *layout, size_t inputs) {
    return layout->units * (layout->gates * (inputs + layout->outputs) + layout->projects * layout->outputs);
}

static size_t weights_before(const struct rnn_layout *layout, size_t pass) {
    size_t first = MIN(pass, layout->directions);
    return first * weights_of_pass(layout, layout->inputs) +
           (pass - first) * weights_of_pass(layout, layout->directions * layout->outputs);
}

gdbg_status *rnn_layout_of(const struct rnn_options *options, int64_t layers, int64_t units, int64_t inputs,
                           struct rnn_layout *out) {
    static const size_t gates[] = {[CELL_RELU] = 1, [CELL_TANH] = 1, [CELL_LSTM] = 4, [CELL_GRU] = 3};
    double width = (double)inputs + (double)units + (double)options->projection;
    if (MIN(layers, MIN(units, inputs)) <= 0 || (double)layers * (double)units * width > 0x1p48)
        return INVALID("there cannot be %" PRId64 " layers of %" PRId64 " units on %" PRId64 " inputs", layers, units,
                       inputs);
    if (options->may_skip_input && inputs == units) return cannot_skip_input();
    *out = (struct rnn_layout){(size_t)layers,          options->directions,
                               gates[options->cell],    (size_t)inputs,
                               (size_t)units,           options->projection ? options->projection : (size_t)units,
                               options->projection != 0};
    size_t passes = out->layers * out->directions;
    out->weight_count = weights_before(out, passes);
    out->count = out->weight_count + passes * 2 * out->gates * out->units;
    return NULL;
}

struct rnn_places rnn_places_of(const struct rnn_layout *layout, size_t pass) {
    size_t rows = layout->gates * layout->units;
    struct rnn_places places = {pass < layout->directions ? layout->inputs : layout->directions * layout->outputs,
                                weights_before(layout, pass)};
    places.state_weights = places.input_weights + rows * places.inputs;
    places.projection = places.state_weights + rows * layout->outputs;
    places.input_bias = layout->weight_count + pass * 2 * rows;
    places.state_bias = places.input_bias + rows;
    return places;
}

// From the first three inputs.
static gdbg_status *read_layout(const struct kernel_call *call, struct rnn_layout *out) {
    int64_t sizes[3];
    for (int i = 0; i < 3; i++) {
        TRY(kernel_expect_rank(call, i, 0));
        TRY(kernel_int(call, i, &sizes[i]));
    }
    return rnn_layout_of(call->params, sizes[0], sizes[1], sizes[2], out);
}

static gdbg_status *size_compute(struct kernel_call *call) {
    struct rnn_layout layout;
    TRY(read_layout(call, &layout));
    return kernel_output_ints(call, 0, SHAPE(1), &(int64_t){(int64_t)layout.count});
}

// The separate matrices and vectors are in the order of the one vector.

static size_t matrices_of_pass(const struct rnn_layout *layout) { return 2 * layout->gates + layout->projects; }

static gdbg_status *expect_parts(const struct rnn_layout *layout, int count) {
    size_t needed = layout->layers * layout->directions * (matrices_of_pass(layout) + 2 * layout->gates);
    return needed == (size_t)count ? NULL : INVALID("the network has %zu weights and biases, not %d", needed, count);
}

static struct shape part_shape(const struct rnn_layout *layout, int part) {
    size_t pass = (size_t)part / matrices_of_pass(layout), matrix = (size_t)part % matrices_of_pass(layout);
    int64_t units = (int64_t)layout->units, outputs = (int64_t)layout->outputs;
    if (pass >= layout->layers * layout->directions) return *SHAPE(units);
    if (matrix < layout->gates) return *SHAPE(units, (int64_t)rnn_places_of(layout, pass).inputs);
    return matrix < 2 * layout->gates ? *SHAPE(units, outputs) : *SHAPE(outputs, units);
}

static gdbg_status *split_compute(struct kernel_call *call) {
    struct rnn_layout layout;
    TRY(read_layout(call, &layout));
    TRY(expect_parts(&layout, call->out_count));
    TRY(kernel_expect_shape(call, 3, SHAPE((int64_t)layout.count)));
    size_t at = 0;
    for (int part = 0; part < call->out_count; at += call->out[part++]->count) {
        struct shape shape = part_shape(&layout, part);
        TRY(kernel_output_from(call, part, &shape, tensor_element(call->in[3], at)));
    }
    return NULL;
}

// A part may have any shape of the right size.
static gdbg_status *join_compute(struct kernel_call *call) {
    struct rnn_layout layout;
    TRY(read_layout(call, &layout));
    TRY(expect_parts(&layout, call->in_count - 3));
    TRY(kernel_output(call, 0, SHAPE((int64_t)layout.count)));
    size_t at = 0;
    for (int input = 3; input < call->in_count; at += call->in[input++]->count) {
        struct shape shape = part_shape(&layout, input - 3);
        if (call->in[input]->count != shape_span(&shape, 0, shape.rank)) TRY(kernel_expect_shape(call, input, &shape));
        memory_copy(tensor_element(call->out[0], at), call->in[input]->data, tensor_size(call->in[input]));
    }
    return NULL;
}

const struct kernel_def cudnn_layout_kernels[] = {
    {"CudnnRNNParamsSize", DT_ANY, size_compute, rnn_prepare},
    {"CudnnRNNParamsToCanonical", DT_ANY, split_compute, rnn_prepare},
    {"CudnnRNNParamsToCanonicalV2", DT_ANY, split_compute, rnn_prepare},
    {"CudnnRNNCanonicalToParams", DT_ANY, join_compute, rnn_prepare},
    {"CudnnRNNCanonicalToParamsV2", DT_ANY, join_compute, rnn_prepare},
    {0},
};
