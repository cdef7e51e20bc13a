// Elementwise ops that several kinds of number share.
#include "runtime/kernels/math/formulas.h"
#include "runtime/kernels/math/loops.h"
#include "runtime/kernels/math/tables.h"

// clang-format off
HOT ROW_LOOP(add, elem, x[i] + y[i])
HOT ROW_LOOP(subtract, elem, x[i] - y[i])
HOT ROW_LOOP(multiply, elem, x[i] * y[i])
HOT ROW_LOOP(square, elem, x[i] * x[i])
HOT ROW_LOOP(equal, uint8_t, x[i] == y[i])
HOT ROW_LOOP(not_equal, uint8_t, x[i] != y[i])

#if !ELEM_IS_UNSIGNED
HOT ROW_LOOP(negate, elem, -x[i])
HOT BINARY_LOOP(squared_difference)
UNARY_LOOP(sign)
#endif

#if !ELEM_IS_COMPLEX
HOT ROW_LOOP(less, uint8_t, x[i] < y[i])
HOT ROW_LOOP(less_equal, uint8_t, x[i] <= y[i])
HOT ROW_LOOP(greater, uint8_t, x[i] > y[i])
HOT ROW_LOOP(greater_equal, uint8_t, x[i] >= y[i])
HOT BINARY_LOOP(elem_max)
HOT BINARY_LOOP(elem_min)
HOT ROW_LOOP(clip, elem, clip(x[i], y[i], z[i]))
HOT UNARY_LOOP(relu)
HOT UNARY_LOOP(relu6)
HOT BINARY_LOOP(relu_grad)
HOT BINARY_LOOP(relu6_grad)
#endif

#if !ELEM_IS_INTEGER
HOT ROW_LOOP(divide, elem, x[i] / y[i])
HOT ROW_LOOP(reciprocal, elem, 1 / x[i])
HOT ROW_LOOP(sqrt, elem, MATH(sqrt)(x[i]))
HOT UNARY_LOOP(reciprocal_root)
BINARY_LOOP(mul_no_nan)
BINARY_LOOP(div_no_nan)
BINARY_LOOP(xdivy)
HOT BINARY_LOOP(tanh_grad)
HOT BINARY_LOOP(sigmoid_grad)
BINARY_LOOP(sqrt_grad)
BINARY_LOOP(rsqrt_grad)
BINARY_LOOP(reciprocal_grad)
#endif

const struct kernel_def TYPED(arithmetic_kernels)[] = {
    {ELEMENTWISE("Add", add)},
    {ELEMENTWISE("AddV2", add)},
    {ELEMENTWISE("Sub", subtract)},
    {ELEMENTWISE("Mul", multiply)},
    {ELEMENTWISE("Square", square)},
    {"AddN", ELEM_DTYPE, add_n_compute, ROW(add)},
    {"AccumulateNV2", ELEM_DTYPE, add_n_compute, ROW(add)},
    {"BiasAdd", ELEM_DTYPE, bias_add_compute, bias_add_prepare, ROW(add)},
    {"BiasAddV1", ELEM_DTYPE, bias_add_compute, bias_add_prepare, ROW(add)},
    {"Equal", ELEM_DTYPE, equality_compute, equality_prepare, ROW(equal)},
    {"NotEqual", ELEM_DTYPE, equality_compute, equality_prepare, ROW(not_equal)},
#if ELEM_IS_SIGNED && ELEM_BITS == 32
    {"Equal", DT_QINT32, equality_compute, equality_prepare, ROW(equal)},
    {"NotEqual", DT_QINT32, equality_compute, equality_prepare, ROW(not_equal)},
#endif
#if !ELEM_IS_UNSIGNED
    {ELEMENTWISE("Neg", negate)},
    {ELEMENTWISE("SquaredDifference", squared_difference)},
    {ELEMENTWISE("Sign", sign)},
#endif
#if !ELEM_IS_COMPLEX
    {ELEMENTWISE("Less", less)},
    {ELEMENTWISE("LessEqual", less_equal)},
    {ELEMENTWISE("Greater", greater)},
    {ELEMENTWISE("GreaterEqual", greater_equal)},
    {ELEMENTWISE("Maximum", elem_max)},
    {ELEMENTWISE("Minimum", elem_min)},
    {"ClipByValue", ELEM_DTYPE, clip_compute, ROW(clip)},
    {ELEMENTWISE("Relu", relu)},
    {ELEMENTWISE("Relu6", relu6)},
    {"ReluGrad", ELEM_DTYPE, same_shape_compute, ROW(relu_grad)},
    {"Relu6Grad", ELEM_DTYPE, same_shape_compute, ROW(relu6_grad)},
#endif
#if !ELEM_IS_INTEGER
    {ELEMENTWISE("Div", divide)},
    {ELEMENTWISE("RealDiv", divide)},
    {ELEMENTWISE("Inv", reciprocal)},
    {ELEMENTWISE("Reciprocal", reciprocal)},
    {ELEMENTWISE("Sqrt", sqrt)},
    {ELEMENTWISE("Rsqrt", reciprocal_root)},
    {ELEMENTWISE("MulNoNan", mul_no_nan)},
    {ELEMENTWISE("DivNoNan", div_no_nan)},
    {ELEMENTWISE("Xdivy", xdivy)},
    {"TanhGrad", ELEM_DTYPE, same_size_compute, ROW(tanh_grad)},
    {"SigmoidGrad", ELEM_DTYPE, same_size_compute, ROW(sigmoid_grad)},
    {"SqrtGrad", ELEM_DTYPE, same_size_compute, ROW(sqrt_grad)},
    {"RsqrtGrad", ELEM_DTYPE, same_size_compute, ROW(rsqrt_grad)},
    {"InvGrad", ELEM_DTYPE, same_size_compute, ROW(reciprocal_grad)},
    {"ReciprocalGrad", ELEM_DTYPE, same_size_compute, ROW(reciprocal_grad)},
#endif
    {0},
};
// clang-format on
