// The elementwise ops that a device computes, each with its formula over the elements x, y and z and the
// attributes `parameter` and `second_parameter`. gdbg takes the names from here, and a plug-in the formulas, which are
// those of kernels/math/formulas.h.
#pragma once

// clang-format off
#define DEVICE_MAPS(X)                                                                                               \
    X(AddV2, x + y) X(Sub, x - y) X(Mul, x * y) X(RealDiv, x / y) X(Neg, -x) X(Square, x * x) X(Reciprocal, 1 / x)   \
    X(SquaredDifference, squared_difference(x, y)) X(Sign, sign(x)) X(Abs, MATH(fabs)(x))                            \
    X(Maximum, elem_max(x, y)) X(Minimum, elem_min(x, y)) X(ClipByValue, clip(x, y, z))                              \
    X(Floor, MATH(floor)(x)) X(Ceil, MATH(ceil)(x)) X(Rint, MATH(rint)(x))                                           \
    X(FloorDiv, floor_div(x, y)) X(FloorMod, floor_mod(x, y))                                                        \
    X(MulNoNan, mul_no_nan(x, y)) X(DivNoNan, div_no_nan(x, y)) X(Xdivy, xdivy(x, y))                                \
    X(Xlogy, mul_no_nan(MATH(log)(y), x)) X(Xlog1py, mul_no_nan(MATH(log1p)(y), x))                                  \
    X(Sqrt, MATH(sqrt)(x)) X(Rsqrt, reciprocal_root(x))                                                              \
    X(Pow, y == 2 ? x * x : y == 3 ? x * x * x : MATH(pow)(x, y))                                                    \
    X(Exp, MATH(exp)(x)) X(Expm1, MATH(expm1)(x)) X(Log, MATH(log)(x)) X(Log1p, MATH(log1p)(x))                      \
    X(Sin, MATH(sin)(x)) X(Cos, MATH(cos)(x)) X(Tanh, MATH(tanh)(x)) X(Erf, MATH(erf)(x)) X(Erfc, MATH(erfc)(x))     \
    X(Sigmoid, sigmoid(x)) X(Softplus, softplus(x)) X(Softsign, softsign(x))                                         \
    X(Relu, relu(x)) X(Relu6, relu6(x)) X(LeakyRelu, leaky_relu(x, parameter))                                       \
    X(Elu, elu(x, MATH(exp)(x))) X(Selu, selu(x, MATH(exp)(x)))                                                      \
    X(ReluGrad, relu_grad(x, y)) X(Relu6Grad, relu6_grad(x, y)) X(LeakyReluGrad, leaky_relu_grad(x, y, parameter))   \
    X(EluGrad, elu_grad(x, y)) X(SeluGrad, selu_grad(x, y))                                                          \
    X(SoftplusGrad, x * sigmoid(y)) X(SoftsignGrad, softsign_grad(x, y))                                             \
    X(TanhGrad, tanh_grad(x, y)) X(SigmoidGrad, sigmoid_grad(x, y)) X(SqrtGrad, sqrt_grad(x, y))                     \
    X(RsqrtGrad, rsqrt_grad(x, y)) X(ReciprocalGrad, reciprocal_grad(x, y))                                          \
    X(Cast, x) X(Select, x != 0 ? y : z) X(CentredProduct, x * (y - z)) X(ScaledDifference, (x - y) * z)             \
    X(Affine, x * parameter + second_parameter)                                                                      \
    X(ShiftedExp, MATH(exp)(x - y)) X(UnshiftedLog, MATH(fabs)(y) <= ELEM_HIGHEST ? y + MATH(log)(x) : y)            \
    X(Dropout, x * (y >= parameter ? second_parameter : 0))                                                          \
    X(Quantize, MATH(fmin)(MATH(fmax)(MATH(rint)(x / y) + z, parameter), second_parameter))                          \
    X(OnnxClip, at_most(at_least(x, y), z)) X(PRelu, x < 0 ? x * y : x)                                              \
    X(OnnxElu, x < 0 ? parameter * MATH(expm1)(x) : x)                                                               \
    X(OnnxSelu, second_parameter * (x < 0 ? parameter * MATH(expm1)(x) : x))                                         \
    X(Gelu, gelu(x, parameter != 0)) X(BiasGelu, gelu(x + y, false)) X(FastGelu, gelu(x + y, true))                  \
    X(Swish, x * sigmoid(parameter * x)) X(Mish, x * MATH(tanh)(softplus(x)))                                        \
    X(HardSigmoid, hard_sigmoid(x, parameter, second_parameter)) X(HardSwish, hard_swish(x))

// These give bools.
#define DEVICE_TESTS(X)                                                                                              \
    X(Equal, x == y) X(NotEqual, x != y) X(Less, x < y) X(LessEqual, x <= y) X(Greater, x > y)                       \
    X(GreaterEqual, x >= y) X(IsNan, elem_is_nan(x)) X(IsInf, MATH(fabs)(x) > ELEM_HIGHEST)                          \
    X(IsFinite, MATH(fabs)(x) <= ELEM_HIGHEST) X(LogicalAnd, x != 0 && y != 0) X(LogicalOr, x != 0 || y != 0)        \
    X(LogicalNot, x == 0) X(OnnxIsInf, is_inf_of_sign(x, parameter != 0, second_parameter != 0))

#define DEVICE_MAP_NAME(op, formula) MAP_##op,
enum map_formula {
    DEVICE_MAPS(DEVICE_MAP_NAME)
    DEVICE_TESTS(DEVICE_MAP_NAME)
};
// clang-format on
