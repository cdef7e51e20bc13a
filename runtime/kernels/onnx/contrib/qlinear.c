// The QLinear ops that do in float32 what a standard op does, and quantise the result.
#include "runtime/kernels/cores/pooling.h"
#include "runtime/kernels/cores/softmax.h"
#include "runtime/kernels/math/vector_math.h"
#include "runtime/kernels/move.h"
#include "runtime/kernels/onnx/elementwise/operands.h"
#include "runtime/kernels/onnx/nn/window_attrs.h"
#include "runtime/kernels/onnx/quantize/linear.h"
#include "runtime/kernels/onnx/quantize/quantization.h"
#include "runtime/tensor/convert.h"

// An operand is three inputs: its codes, scale and zero point.
enum { OPERAND_INPUTS = 3 };

// Elementwise ops

#define FLOAT_LOOP(name, expression)                                                           \
    CPU_CLONES static void name##_row(const struct element_row *row) {                         \
        __attribute__((unused)) const float *x = row->in[0], *y = row->in[1], *z = row->in[2]; \
        float *out = row->out;                                                                 \
        for (size_t i = 0; i < row->count; i++) out[i] = (expression);                         \
    }

FLOAT_LOOP(add, x[i] + y[i])
FLOAT_LOOP(multiply, x[i] * y[i])
FLOAT_LOOP(leaky_relu, x[i] < 0 ? (float)row->parameter * x[i] : x[i])
FLOAT_LOOP(where, x[i] != 0 ? y[i] : z[i])
static void sigmoid_row(const struct element_row *row) { vector_sigmoid_f32(row->out, row->in[0], row->count); }

// Runs the row's loop on float32 operands, and quantises the result by the input `scale`.
static gdbg_status *map_reals(struct kernel_call *call, gdbg_tensor *const *operands, int count, int scale) {
    AUTO(gdbg_tensor) result = NULL;
    struct kernel_call inner = *call;
    inner.out = &result;
    inner.out_ports = &(struct port){DT_FLOAT32};
    TRY(compute_on_operands(&inner, call->def, elementwise_compute, operands, count));
    return quantized_output(call, result, scale);
}

static gdbg_status *unary_compute(struct kernel_call *call) {
    AUTO(gdbg_tensor) x = NULL;
    TRY(dequantized_input(call, 0, &x));
    return map_reals(call, &x, 1, OPERAND_INPUTS);
}

// Two operands, after a condition if that is not NULL.
static gdbg_status *map_pair(struct kernel_call *call, gdbg_tensor *condition) {
    int first = condition ? 1 : 0;
    AUTO(gdbg_tensor) a = NULL;
    AUTO(gdbg_tensor) b = NULL;
    TRY(dequantized_input(call, first, &a));
    TRY(dequantized_input(call, first + OPERAND_INPUTS, &b));
    gdbg_tensor *operands[] = {condition, a, b};
    return map_reals(call, operands + 1 - first, 2 + first, first + 2 * OPERAND_INPUTS);
}

static gdbg_status *binary_compute(struct kernel_call *call) { return map_pair(call, NULL); }

static gdbg_status *where_compute(struct kernel_call *call) {
    AUTO(gdbg_tensor) condition = NULL;
    TRY(tensor_convert(call->in[0], DT_FLOAT32, &condition));
    return map_pair(call, condition);
}

// The others

static gdbg_status *softmax_compute(struct kernel_call *call) {
    AUTO(gdbg_tensor) x = NULL;
    TRY(dequantized_input(call, 0, &x));
    struct softmax softmax = {x, x};
    TRY(shape_axis(attr_int(call->node, "axis"), x->shape.rank, &softmax.first_axis));
    softmax.end_axis = attr_int(call->node, "opset") >= 13 ? softmax.first_axis + 1 : x->shape.rank;
    TRY(softmax_run(CORE_ENV(call), &softmax));
    return quantized_output(call, x, OPERAND_INPUTS);
}

// Without attributes for its windows, the op has one over each whole image.
static gdbg_status *plan_windows(const struct kernel_call *call, struct window_plan *plan) {
    const struct shape *shape = &call->in[0]->shape;
    bool channels_first = !attr_int(call->node, "channels_last");
    TRY(kernel_expect_min_rank(call, 0, 3));
    if (call->params) {
        TRY(onnx_windows_plan(call->params, shape, NULL, plan));
        plan->channels_first = channels_first;
        return NULL;
    }
    if (shape->rank > 2 + SPATIAL_AXES || !call->in[0]->count || call->in[0]->count > INT32_MAX)
        return INVALID("cannot pool images of shape %s", SHAPE_TEXT(shape));
    *plan = window_plan_of(shape->rank, channels_first);
    for (int i = 0; i < shape->rank - 2; i++) window_plan_axis(plan, i)->size = shape->dims[1 + channels_first + i];
    return NULL;
}

static gdbg_status *average_compute(struct kernel_call *call) {
    AUTO(gdbg_tensor) x = NULL;
    AUTO(gdbg_tensor) means = NULL;
    struct window_plan plan;
    TRY(plan_windows(call, &plan));
    TRY(dequantized_input(call, 0, &x));
    struct pooling pooling = {POOL_AVERAGE, attr_int(call->node, "count_include_pad") != 0, .images = x};
    TRY(windows_place(&plan, &x->shape, x->shape.dims[window_plan_channel_axis(&plan)], &pooling.windows));
    TRY(tensor_new(DT_FLOAT32, &pooling.windows.out_shape, &means));
    pooling.results = means;
    TRY(pooling_run(CORE_ENV(call), &pooling));
    return quantized_output(call, means, OPERAND_INPUTS);
}

enum { FIRST_PART = 2 }; // of QLinearConcat, after the result's scale and zero point

static gdbg_status *joined_shape(const struct kernel_call *call, int *axis, struct shape *out) {
    int count = call->in_count - FIRST_PART;
    if (count == 0 || count % OPERAND_INPUTS != 0)
        return INVALID("it has %d inputs to join, but each tensor needs a scale and a zero point", count);
    *out = call->in[FIRST_PART]->shape;
    TRY(shape_axis(attr_int(call->node, "axis"), out->rank, axis));
    for (int input = FIRST_PART + OPERAND_INPUTS; input < call->in_count; input += OPERAND_INPUTS) {
        const struct shape *part = &call->in[input]->shape;
        struct shape wanted = *out;
        if (part->rank == out->rank) wanted.dims[*axis] = part->dims[*axis];
        if (!shape_equal(part, &wanted)) {
            return INVALID("shapes %s and %s cannot be joined along axis %d", SHAPE_TEXT(&call->in[FIRST_PART]->shape),
                           SHAPE_TEXT(part), *axis);
        }
        out->dims[*axis] += part->dims[*axis];
    }
    return NULL;
}

static gdbg_status *concat_compute(struct kernel_call *call) {
    struct shape shape;
    int axis = 0;
    AUTO(gdbg_tensor) joined = NULL;
    TRY(joined_shape(call, &axis, &shape));
    TRY(tensor_new(DT_FLOAT32, &shape, &joined));
    size_t rows = shape_span(&shape, 0, axis), step = shape_span(&shape, axis, shape.rank) * sizeof(float), offset = 0;
    for (int input = FIRST_PART; input < call->in_count; input += OPERAND_INPUTS) {
        AUTO(gdbg_tensor) part = NULL;
        TRY(dequantized_input(call, input, &part));
        size_t size = shape_span(&part->shape, axis, shape.rank) * sizeof(float);
        if (part->count) move_rows(call->pool, (char *)joined->data + offset, step, part->data, size, rows, size);
        offset += size;
    }
    return quantized_output(call, joined, 0);
}

const struct kernel_def microsoft_qlinear_kernels[] = {
    {"DequantizeLinear", DT_ANY, dequantize_linear_compute, MICROSOFT_OP},
    {"QLinearAdd", DT_ANY, binary_compute, ROW(add), MICROSOFT_OP},
    {"QLinearAveragePool", DT_ANY, average_compute, onnx_windows_prepare, MICROSOFT_OP},
    {"QLinearConcat", DT_ANY, concat_compute, MICROSOFT_OP},
    {"QLinearGlobalAveragePool", DT_ANY, average_compute, MICROSOFT_OP},
    {"QLinearLeakyRelu", DT_ANY, unary_compute, ROW(leaky_relu), MICROSOFT_OP, PARAMETERS("alpha")},
    {"QLinearMul", DT_ANY, binary_compute, ROW(multiply), MICROSOFT_OP},
    {"QLinearSigmoid", DT_ANY, unary_compute, ROW(sigmoid), .variant = COST_VECTOR_MATH, MICROSOFT_OP},
    {"QLinearSoftmax", DT_ANY, softmax_compute, MICROSOFT_OP},
    {"QLinearWhere", DT_ANY, where_compute, ROW(where), MICROSOFT_OP},
    {"QuantizeLinear", DT_ANY, quantize_linear_compute, MICROSOFT_OP},
    {0},
};
