// MatMulInteger and QLinearMatMul.
#include "runtime/kernels/cores/matmul.h"
#include "runtime/kernels/onnx/quantize/integer_product.h"
#include "runtime/kernels/onnx/quantize/quantization.h"

static gdbg_status *matmul_integer_compute(struct kernel_call *call) {
    struct integer_product product = {{call->in[0], .zero_point = onnx_input(call, 2)},
                                      {call->in[1], .zero_point = onnx_input(call, 3)}};
    return integer_product_run(CORE_ENV(call), &product, DT_INT32, &call->out[0]);
}

enum { IN_A = 0, IN_B = 3, IN_Y_SCALE = 6, IN_Y_ZERO_POINT };

static gdbg_status *multiply_as_floats(struct kernel_call *call, const struct integer_product *product) {
    AUTO(gdbg_tensor) a = NULL;
    AUTO(gdbg_tensor) b = NULL;
    AUTO(gdbg_tensor) reals = NULL;
    TRY(kernel_expect_min_rank(call, IN_A, 1));
    TRY(kernel_expect_min_rank(call, IN_B, 1));
    TRY(byte_operand_dequantize(CORE_ENV(call), &product->a, true, &a));
    TRY(byte_operand_dequantize(CORE_ENV(call), &product->b, false, &b));
    struct matmul matmul = {a, b};
    struct shape shape;
    TRY(matmul_shape(&matmul, &shape));
    TRY(tensor_new(DT_FLOAT32, &shape, &reals));
    TRY(matmul_run(CORE_ENV(call), &matmul, reals));
    return quantized_output(call, reals, IN_Y_SCALE);
}

static gdbg_status *qlinear_matmul_compute(struct kernel_call *call) {
    gdbg_tensor *const *a = call->in + IN_A, *const *b = call->in + IN_B;
    struct quantization y;
    TRY(quantization_of_tensor(call, IN_Y_SCALE, IN_Y_ZERO_POINT, &y));
    struct integer_product product = {{a[0], a[1], a[2]}, {b[0], b[1], b[2]}, .divisor = y.scales};
    if (dtype_is_float(a[0]->dtype) || dtype_is_float(b[0]->dtype)) return multiply_as_floats(call, &product);
    AUTO(gdbg_tensor) scaled = NULL;
    TRY(integer_product_run(CORE_ENV(call), &product, DT_FLOAT32, &scaled));
    return rounded_output(call, scaled, IN_Y_ZERO_POINT);
}

const struct kernel_def onnx_integer_matmul_kernels[] = {
    {"MatMulInteger", DT_ANY, matmul_integer_compute, ALL_OPSETS},
    {"QLinearMatMul", DT_ANY, qlinear_matmul_compute, ALL_OPSETS},
    {0},
};
