// DynamicQuantizeMatMul, MatMulIntegerToFloat, QGemm and DynamicQuantizeLSTM.
#include "runtime/kernels/cores/addend.h"
#include "runtime/kernels/onnx/nn/support.h"
#include "runtime/kernels/onnx/quantize/integer_product.h"
#include "runtime/kernels/onnx/quantize/quantization.h"
#include "runtime/kernels/onnx/recurrent_attention/recurrent.h"

// Makes output 0 from a float32 product and an optional input with a bias for each column.
static gdbg_status *output_with_bias(struct kernel_call *call, gdbg_tensor *product, int position) {
    if (onnx_input(call, position)) {
        const struct shape *b = &call->in[1]->shape;
        AUTO(gdbg_tensor) bias = NULL;
        TRY(kernel_expect_min_rank(call, 1, 2));
        TRY(argument_expect_shape(call, position, SHAPE(b->dims[b->rank - 1])));
        TRY(tensor_convert(onnx_input(call, position), DT_FLOAT32, &bias));
        TRY(addend_run(CORE_ENV(call), &(struct addend){product, bias, NULL, 1, 1}));
    }
    return output_converted(call, 0, product);
}

static gdbg_status *dynamic_matmul_compute(struct kernel_call *call) {
    enum { IN_A, IN_B, IN_B_SCALE, IN_B_ZERO, IN_BIAS };
    struct byte_operand b = {call->in[IN_B], call->in[IN_B_SCALE], onnx_input(call, IN_B_ZERO)};
    AUTO(gdbg_tensor) result = NULL;
    TRY(dynamic_product_run(CORE_ENV(call), call->in[IN_A], b, &result));
    return output_with_bias(call, result, IN_BIAS);
}

static gdbg_status *matmul_to_float_compute(struct kernel_call *call) {
    enum { IN_A, IN_B, IN_A_SCALE, IN_B_SCALE, IN_A_ZERO, IN_B_ZERO, IN_BIAS };
    const gdbg_tensor *a_scale = call->in[IN_A_SCALE], *b_scale = call->in[IN_B_SCALE];
    // The optimiser cannot tell the two factors of a Mul apart, so it may give the scales of the columns first.
    bool swapped = a_scale->shape.rank == 1 && a_scale->count != 1 && b_scale->count == 1;
    struct integer_product product = {{call->in[IN_A], swapped ? b_scale : a_scale, onnx_input(call, IN_A_ZERO)},
                                      {call->in[IN_B], swapped ? a_scale : b_scale, onnx_input(call, IN_B_ZERO)}};
    AUTO(gdbg_tensor) result = NULL;
    TRY(integer_product_run(CORE_ENV(call), &product, DT_FLOAT32, &result));
    return output_with_bias(call, result, IN_BIAS);
}

static gdbg_status *gemm_compute(struct kernel_call *call) {
    enum { IN_A = 0, IN_B = 3, IN_C = 6, IN_Y_SCALE, IN_Y_ZERO };
    TRY(kernel_expect_rank(call, IN_A, 2));
    TRY(kernel_expect_rank(call, IN_B, 2));
    TRY(arguments_expect_pair(call, IN_Y_SCALE, IN_Y_ZERO, "y_scale and y_zero_point"));
    struct quantization y;
    TRY(quantization_of_tensor(call, IN_Y_SCALE, IN_Y_ZERO, &y));
    gdbg_tensor *const *a = call->in + IN_A, *const *b = call->in + IN_B;
    float alpha = attr_float(call->node, "alpha");
    struct integer_product product = {{a[0], a[1], a[2], attr_int(call->node, "transA") != 0},
                                      {b[0], b[1], b[2], attr_int(call->node, "transB") != 0},
                                      onnx_input(call, IN_C),
                                      &alpha,
                                      y.scales};
    AUTO(gdbg_tensor) result = NULL;
    TRY(integer_product_run(CORE_ENV(call), &product, DT_FLOAT32, &result));
    return y.scales ? rounded_output(call, result, IN_Y_ZERO) : output_converted(call, 0, result);
}

// DynamicQuantizeLSTM

// The position of the scale of RNN_W or RNN_R. The zero point follows it.
static int scale_of(int weights) { return RNN_PEEPHOLES + 1 + 2 * (weights - RNN_W); }

// What an input has for one direction, which is its first axis.
static gdbg_status *part_for_direction(const struct kernel_call *call, int position, size_t direction,
                                       gdbg_tensor **out) {
    gdbg_tensor *input = onnx_input(call, position);
    struct shape shape = {0};
    TRY(shape_append_span(&shape, &input->shape, 1, input->shape.rank));
    size_t size = shape_span(&shape, 0, shape.rank) * dtype_size(input->dtype);
    return tensor_view(input, input->dtype, &shape, direction * size, out);
}

static gdbg_status *multiply_quantized(const struct core_env *env, const struct kernel_call *call, int weights,
                                       size_t direction, const void *rows, size_t count, void *out) {
    AUTO(gdbg_tensor) codes = NULL;
    AUTO(gdbg_tensor) scale = NULL;
    AUTO(gdbg_tensor) zero_point = NULL;
    AUTO(gdbg_tensor) reals = NULL;
    AUTO(gdbg_tensor) result = NULL;
    TRY(part_for_direction(call, weights, direction, &codes));
    TRY(part_for_direction(call, scale_of(weights), direction, &scale));
    TRY(part_for_direction(call, scale_of(weights) + 1, direction, &zero_point));
    TRY(tensor_from(DT_FLOAT32, SHAPE((int64_t)count, codes->shape.dims[0]), rows, &reals));
    TRY(dynamic_product_run(env, reals, (struct byte_operand){codes, scale, zero_point}, &result));
    memory_copy(out, result->data, tensor_size(result));
    return NULL;
}

static gdbg_status *dynamic_lstm_compute(struct kernel_call *call) {
    TRY(kernel_expect_rank(call, RNN_W, 3));
    const int64_t *dims = call->in[RNN_W]->shape.dims;
    for (int position = scale_of(RNN_W); position <= scale_of(RNN_R) + 1; position++) {
        bool by_column = onnx_input(call, position)->shape.rank == 2;
        TRY(argument_expect_shape(call, position, by_column ? SHAPE(dims[0], dims[2]) : SHAPE(dims[0])));
    }
    return recurrent_compute_with(call, multiply_quantized);
}

const struct kernel_def microsoft_integer_product_kernels[] = {
    {"DynamicQuantizeLSTM", DT_FLOAT32, dynamic_lstm_compute, recurrent_prepare, .variant = CELL_LSTM, MICROSOFT_OP},
    {"DynamicQuantizeMatMul", DT_FLOAT32, dynamic_matmul_compute, MICROSOFT_OP},
    {"MatMulIntegerToFloat", DT_ANY, matmul_to_float_compute, MICROSOFT_OP},
    {"QGemm", DT_ANY, gemm_compute, MICROSOFT_OP},
    {0},
};
