// CausalConvWithState: a convolution of each channel over the past and the present.
#include "runtime/kernels/math/vector_math.h"
#include "runtime/kernels/onnx/nn/conv.h"

// Writes each channel's past, or zeros, and then its input.
static void join_past(const gdbg_tensor *past, const gdbg_tensor *x, gdbg_tensor *joined) {
    size_t length = (size_t)x->shape.dims[2], width = (size_t)joined->shape.dims[2], kept = width - length;
    for (size_t row = 0; row * width < joined->count; row++) {
        float *to = tensor_element(joined, row * width);
        for (size_t i = 0; i < kept; i++) to[i] = past ? ((const float *)past->data)[row * kept + i] : 0;
        memcpy(to + kept, tensor_element(x, row * length), length * sizeof *to);
    }
}

static void keep_end(const gdbg_tensor *joined, gdbg_tensor *state) {
    size_t width = (size_t)joined->shape.dims[2], kept = (size_t)state->shape.dims[2];
    for (size_t row = 0; row * kept < state->count; row++)
        memcpy(tensor_element(state, row * kept), tensor_element(joined, (row + 1) * width - kept),
               kept * sizeof(float));
}

static void swish_tile(void *context, struct tile tile) {
    float *values = context, gates[256];
    for (size_t at = tile.begin; at < tile.end; at += ARRAY_SIZE(gates)) {
        size_t count = MIN(tile.end - at, ARRAY_SIZE(gates));
        vector_sigmoid_f32(gates, values + at, count);
        for (size_t i = 0; i < count; i++) values[at + i] *= gates[i];
    }
}

static gdbg_status *convolve(struct kernel_call *call, gdbg_tensor *joined) {
    struct onnx_conv_attrs attrs = {*(const struct onnx_windows *)call->params, joined->shape.dims[1]};
    struct conv conv;
    TRY(onnx_conv_describe(&attrs, joined, call->in[1], onnx_input(call, 2), &conv));
    conv.results = call->out[0];
    return conv_run(CORE_ENV(call), &conv);
}

static gdbg_status *causal_conv_compute(struct kernel_call *call) {
    struct bytes activation = attr_string(call->node, "activation");
    bool activates = bytes_is(activation, "silu") || bytes_is(activation, "swish");
    if (!activates && !bytes_is(activation, "none"))
        return INVALID("activation is \"%.*s\", not none, silu or swish", BYTES_ARGS(activation));
    for (int i = 0; i < 2; i++) TRY(kernel_expect_rank(call, i, 3));
    const struct shape *x = &call->in[0]->shape;
    int64_t taps = MAX(call->in[1]->shape.dims[2], 1);
    const struct shape *state = SHAPE(x->dims[0], x->dims[1], taps - 1);
    TRY(kernel_expect_shape(call, 1, SHAPE(x->dims[1], 1, taps)));
    if (onnx_input(call, 3)) TRY(kernel_expect_shape(call, onnx_input_index(call, 3), state));

    AUTO(gdbg_tensor) joined = NULL;
    TRY(tensor_new(DT_FLOAT32, SHAPE(x->dims[0], x->dims[1], x->dims[2] + taps - 1), &joined));
    TRY(kernel_output(call, 0, x));
    TRY(kernel_output(call, 1, state));
    join_past(onnx_input(call, 3), call->in[0], joined);
    keep_end(joined, call->out[1]);
    if (call->out[0]->count) TRY(convolve(call, joined));
    if (activates) parallel_for(call->pool, call->out[0]->count, parallel_grain(4), swish_tile, call->out[0]->data);
    return NULL;
}

const struct kernel_def onnx_causal_conv_kernels[] = {
    {"CausalConvWithState", DT_FLOAT32, causal_conv_compute, onnx_windows_prepare, ALL_OPSETS},
    {0},
};
