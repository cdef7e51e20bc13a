// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear.
#include "runtime/kernels/onnx/quantize/linear.h"

#include "runtime/kernels/onnx/quantize/quantization.h"

enum { IN_X, IN_SCALE, IN_ZERO_POINT };

static gdbg_status *read_quantization(struct kernel_call *call, struct quantization *how) {
    const struct node *node = call->node;
    const struct shape *shape = &call->in[IN_X]->shape;
    bool has_axes = node->op->opset.dialect != DIALECT_ONNX || onnx_opset(node) >= 13;
    TRY(attr_expect_within(node, "block_size", 0, INT32_MAX));
    if (call->in[IN_SCALE]->count == 1 || !has_axes) return quantization_of_tensor(call, IN_SCALE, IN_ZERO_POINT, how);

    int axis = 0;
    int64_t block = attr_int(node, "block_size");
    TRY(shape_axis(node_attr(node, "axis") ? attr_int(node, "axis") : 1, shape->rank, &axis));
    struct shape wanted = block ? *shape : *SHAPE(shape->dims[axis]);
    if (block) wanted.dims[axis] = CEIL_DIV(shape->dims[axis], block);
    if (!shape_equal(&call->in[IN_SCALE]->shape, &wanted)) {
        return INVALID("%s has shape %s, but needs %s for %saxis %d of x, whose shape is %s",
                       argument_name(call, IN_SCALE), SHAPE_TEXT(&call->in[IN_SCALE]->shape), SHAPE_TEXT(&wanted),
                       block ? "the blocks along " : "", axis, SHAPE_TEXT(shape));
    }
    TRY(argument_expect_shape(call, IN_ZERO_POINT, &wanted));
    *how = (struct quantization){
        .size = (size_t)shape->dims[axis], .inner = shape_span(shape, axis + 1, shape->rank), .block = (size_t)block};
    TRY(floats_of(call->scratch, call->in[IN_SCALE], &how->scales));
    return floats_of(call->scratch, onnx_input(call, IN_ZERO_POINT), &how->zeros);
}

// Unless `precision` says otherwise it divides in float32, even by a narrower scale, as ONNX Runtime does.
gdbg_status *quantize_linear_compute(struct kernel_call *call) {
    struct quantization how = {0};
    TRY(read_quantization(call, &how));
    TRY(attr_float_dtype(call->node, "precision", &how.precision));
    if (how.precision == DT_FLOAT32) how.precision = DT_INVALID;
    how.overflows = node_attr(call->node, "saturate") && !attr_int(call->node, "saturate");
    TRY(kernel_output(call, 0, &call->in[IN_X]->shape));
    quantize_run(call->pool, &how, call->in[IN_X], call->out[0]);
    return NULL;
}

gdbg_status *dequantize_linear_compute(struct kernel_call *call) {
    struct quantization how = {0};
    TRY(read_quantization(call, &how));
    TRY(kernel_output(call, 0, &call->in[IN_X]->shape));
    dequantize_run(call->pool, &how, call->in[IN_X], call->out[0]);
    return NULL;
}

static gdbg_status *dynamic_quantize_compute(struct kernel_call *call) {
    TRY(kernel_output(call, 0, &call->in[IN_X]->shape));
    for (int slot = 1; slot <= 2; slot++) TRY(kernel_output(call, slot, SCALAR_SHAPE));
    return quantize_dynamically(CORE_ENV(call), call->in[IN_X], call->out[0], call->out[1], call->out[2]);
}

const struct kernel_def onnx_quantize_linear_kernels[] = {
    {"DequantizeLinear", DT_ANY, dequantize_linear_compute, ALL_OPSETS},
    {"DynamicQuantizeLinear", DT_FLOAT32, dynamic_quantize_compute, ALL_OPSETS},
    {"QuantizeLinear", DT_ANY, quantize_linear_compute, ALL_OPSETS},
    {0},
};
