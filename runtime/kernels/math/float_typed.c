// Elementwise ops on floats that need no transcendental function.
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/math/formulas.h"
#include "runtime/kernels/math/loops.h"

static void complex_row(const struct element_row *row) {
    ROW_OPERANDS(elem);
    for (size_t i = 0; i < count; i++) {
        out[2 * i] = x[i];
        out[2 * i + 1] = y[i];
    }
}

static gdbg_status *complex_compute(struct kernel_call *call) {
    enum dtype result = call->out_ports[0].dtype;
    if (!dtype_is_complex(result) || dtype_size(result) != 2 * sizeof(elem))
        return INVALID("cannot make %s from two parts of %s", dtype_name(result), dtype_name(ELEM_DTYPE));
    return elementwise_compute(call);
}

// clang-format off
HOT ROW_LOOP(abs, elem, MATH(fabs)(x[i]))
HOT ROW_LOOP(floor, elem, MATH(floor)(x[i]))
HOT ROW_LOOP(ceil, elem, MATH(ceil)(x[i]))
HOT ROW_LOOP(rint, elem, MATH(rint)(x[i]))
HOT BINARY_LOOP(floor_div)
BINARY_LOOP(truncate_div)
BINARY_LOOP(floor_mod)
BINARY_LOOP(truncate_mod)
ROW_LOOP(next_after, elem, MATH(nextafter)(x[i], y[i]))
ROW_LOOP(is_nan, uint8_t, isnan(x[i]) != 0)
ROW_LOOP(is_inf, uint8_t, MATH(fabs)(x[i]) > ELEM_HIGHEST)
ROW_LOOP(is_finite, uint8_t, MATH(fabs)(x[i]) <= ELEM_HIGHEST)
ROW_LOOP(approximate_equal, uint8_t, MATH(fabs)(x[i] - y[i]) <= parameter)
HOT ROW_LOOP(leaky_relu, elem, leaky_relu(x[i], parameter))
HOT ROW_LOOP(leaky_relu_grad, elem, leaky_relu_grad(x[i], y[i], parameter))
BINARY_LOOP(elu_grad)
BINARY_LOOP(selu_grad)
UNARY_LOOP(softsign)
BINARY_LOOP(softsign_grad)

const struct kernel_def TYPED(float_kernels)[] = {
    {ELEMENTWISE("Abs", abs), DEVICE_FORMULA(Abs)},
    {ELEMENTWISE("Floor", floor), DEVICE_FORMULA(Floor)},
    {ELEMENTWISE("Ceil", ceil), DEVICE_FORMULA(Ceil)},
    {ELEMENTWISE("Rint", rint), DEVICE_FORMULA(Rint)},
    {ELEMENTWISE("Round", rint), DEVICE_FORMULA(Rint)},
    {ELEMENTWISE("FloorDiv", floor_div), DEVICE_FORMULA(FloorDiv)},
    {ELEMENTWISE("TruncateDiv", truncate_div)},
    {ELEMENTWISE("FloorMod", floor_mod), .variant = COST_SCALAR_MATH, DEVICE_FORMULA(FloorMod)},
    {ELEMENTWISE("Mod", truncate_mod), .variant = COST_SCALAR_MATH},
    {ELEMENTWISE("TruncateMod", truncate_mod), .variant = COST_SCALAR_MATH},
    {ELEMENTWISE("NextAfter", next_after)},
    {ELEMENTWISE("IsNan", is_nan), DEVICE_FORMULA(IsNan)},
    {ELEMENTWISE("IsInf", is_inf), DEVICE_FORMULA(IsInf)},
    {ELEMENTWISE("IsFinite", is_finite), DEVICE_FORMULA(IsFinite)},
    {"ApproximateEqual", ELEM_DTYPE, same_shape_compute, elementwise_prepare, ROW(approximate_equal),
     .data = "tolerance"},
    {"Complex", ELEM_DTYPE, complex_compute, ROW(complex)},
    {"LeakyRelu", ELEM_DTYPE, elementwise_compute, elementwise_prepare, ROW(leaky_relu), .data = "alpha",
     DEVICE_FORMULA(LeakyRelu)},
    {"LeakyReluGrad", ELEM_DTYPE, same_shape_compute, elementwise_prepare, ROW(leaky_relu_grad), .data = "alpha",
     DEVICE_FORMULA(LeakyReluGrad)},
    {"EluGrad", ELEM_DTYPE, same_shape_compute, ROW(elu_grad), DEVICE_FORMULA(EluGrad)},
    {"SeluGrad", ELEM_DTYPE, same_shape_compute, ROW(selu_grad), DEVICE_FORMULA(SeluGrad)},
    {ELEMENTWISE("Softsign", softsign), DEVICE_FORMULA(Softsign)},
    {"SoftsignGrad", ELEM_DTYPE, same_shape_compute, ROW(softsign_grad), DEVICE_FORMULA(SoftsignGrad)},
    {0},
};
// clang-format on
