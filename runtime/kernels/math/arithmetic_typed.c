// Elementwise ops that several kinds of number share.
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/math/add.h"
#include "runtime/kernels/math/formulas.h"
#include "runtime/kernels/math/loops.h"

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
    {ELEMENTWISE("Add", add), DEVICE_FORMULA(AddV2)},
    {ELEMENTWISE("AddV2", add), DEVICE_FORMULA(AddV2)},
    {ELEMENTWISE("Sub", subtract), DEVICE_FORMULA(Sub)},
    {ELEMENTWISE("Mul", multiply), DEVICE_FORMULA(Mul)},
    {ELEMENTWISE("Square", square), DEVICE_FORMULA(Square)},
    {"AddN", ELEM_DTYPE, add_n_compute, ROW(add), DEVICE_COMPUTES},
    {"AccumulateNV2", ELEM_DTYPE, add_n_compute, ROW(add), DEVICE_COMPUTES},
    {"BiasAdd", ELEM_DTYPE, bias_add_compute, bias_add_prepare, ROW(add), DEVICE_COMPUTES},
    {"BiasAddV1", ELEM_DTYPE, bias_add_compute, bias_add_prepare, ROW(add), DEVICE_COMPUTES},
    {"Equal", ELEM_DTYPE, equality_compute, equality_prepare, ROW(equal), DEVICE_FORMULA(Equal)},
    {"NotEqual", ELEM_DTYPE, equality_compute, equality_prepare, ROW(not_equal), DEVICE_FORMULA(NotEqual)},
#if ELEM_IS_SIGNED && ELEM_BITS == 32
    {"Equal", DT_QINT32, equality_compute, equality_prepare, ROW(equal)},
    {"NotEqual", DT_QINT32, equality_compute, equality_prepare, ROW(not_equal)},
#endif
#if !ELEM_IS_UNSIGNED
    {ELEMENTWISE("Neg", negate), DEVICE_FORMULA(Neg)},
    {ELEMENTWISE("SquaredDifference", squared_difference), DEVICE_FORMULA(SquaredDifference)},
    {ELEMENTWISE("Sign", sign), DEVICE_FORMULA(Sign)},
#endif
#if !ELEM_IS_COMPLEX
    {ELEMENTWISE("Less", less), DEVICE_FORMULA(Less)},
    {ELEMENTWISE("LessEqual", less_equal), DEVICE_FORMULA(LessEqual)},
    {ELEMENTWISE("Greater", greater), DEVICE_FORMULA(Greater)},
    {ELEMENTWISE("GreaterEqual", greater_equal), DEVICE_FORMULA(GreaterEqual)},
    {ELEMENTWISE("Maximum", elem_max), DEVICE_FORMULA(Maximum)},
    {ELEMENTWISE("Minimum", elem_min), DEVICE_FORMULA(Minimum)},
    {"ClipByValue", ELEM_DTYPE, clip_compute, ROW(clip), DEVICE_FORMULA(ClipByValue)},
    {ELEMENTWISE("Relu", relu), DEVICE_FORMULA(Relu)},
    {ELEMENTWISE("Relu6", relu6), DEVICE_FORMULA(Relu6)},
    {"ReluGrad", ELEM_DTYPE, same_shape_compute, ROW(relu_grad), DEVICE_FORMULA(ReluGrad)},
    {"Relu6Grad", ELEM_DTYPE, same_shape_compute, ROW(relu6_grad), DEVICE_FORMULA(Relu6Grad)},
#endif
#if !ELEM_IS_INTEGER
    {ELEMENTWISE("Div", divide), DEVICE_FORMULA(RealDiv)},
    {ELEMENTWISE("RealDiv", divide), DEVICE_FORMULA(RealDiv)},
    {ELEMENTWISE("Inv", reciprocal), DEVICE_FORMULA(Reciprocal)},
    {ELEMENTWISE("Reciprocal", reciprocal), DEVICE_FORMULA(Reciprocal)},
    {ELEMENTWISE("Sqrt", sqrt), DEVICE_FORMULA(Sqrt)},
    {ELEMENTWISE("Rsqrt", reciprocal_root), DEVICE_FORMULA(Rsqrt)},
    {ELEMENTWISE("MulNoNan", mul_no_nan), DEVICE_FORMULA(MulNoNan)},
    {ELEMENTWISE("DivNoNan", div_no_nan), DEVICE_FORMULA(DivNoNan)},
    {ELEMENTWISE("Xdivy", xdivy), DEVICE_FORMULA(Xdivy)},
    {"TanhGrad", ELEM_DTYPE, same_size_compute, ROW(tanh_grad), DEVICE_FORMULA(TanhGrad)},
    {"SigmoidGrad", ELEM_DTYPE, same_size_compute, ROW(sigmoid_grad), DEVICE_FORMULA(SigmoidGrad)},
    {"SqrtGrad", ELEM_DTYPE, same_size_compute, ROW(sqrt_grad), DEVICE_FORMULA(SqrtGrad)},
    {"RsqrtGrad", ELEM_DTYPE, same_size_compute, ROW(rsqrt_grad), DEVICE_FORMULA(RsqrtGrad)},
    {"InvGrad", ELEM_DTYPE, same_size_compute, ROW(reciprocal_grad), DEVICE_FORMULA(ReciprocalGrad)},
    {"ReciprocalGrad", ELEM_DTYPE, same_size_compute, ROW(reciprocal_grad), DEVICE_FORMULA(ReciprocalGrad)},
#endif
    {0},
};
// clang-format on
