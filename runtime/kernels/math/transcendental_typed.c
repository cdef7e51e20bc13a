// Elementwise ops on floats that need a transcendental function.
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/math/formulas.h"
#include "runtime/kernels/math/loops.h"
#include "runtime/kernels/math/special.h"

#define VECTOR_UNARY_LOOP(name) \
    static void name##_row(const struct element_row *row) { TYPED(vector_##name)(row->out, row->in[0], row->count); }
#define VECTOR_BINARY_LOOP(name)                                            \
    static void name##_row(const struct element_row *row) {                 \
        TYPED(vector_##name)(row->out, row->in[0], row->in[1], row->count); \
    }

static double log_gamma(double x) { return lgamma_r(x, &(int){0}); }

// clang-format off
VECTOR_UNARY_FUNCTIONS(VECTOR_UNARY_LOOP)
VECTOR_BINARY_FUNCTIONS(VECTOR_BINARY_LOOP)
HOT MAPPED_ROW_LOOP(elu, exp, x, elu(x[i], mapped))
HOT MAPPED_ROW_LOOP(selu, exp, x, selu(x[i], mapped))
MAPPED_ROW_LOOP(softplus_grad, sigmoid, y, x[i] * mapped)
MAPPED_ROW_LOOP(xlogy, log, y, mul_no_nan(mapped, x[i]))
MAPPED_ROW_LOOP(xlog1py, log1p, y, mul_no_nan(mapped, x[i]))

// SLEEF's versions of these four overflow before the true value does.
ROW_LOOP(sinh, elem, MATH(sinh)(x[i]))
ROW_LOOP(cosh, elem, MATH(cosh)(x[i]))
ROW_LOOP(asinh, elem, MATH(asinh)(x[i]))
ROW_LOOP(acosh, elem, MATH(acosh)(x[i]))
// With denormals flushed, SLEEF's is wrong for huge and for tiny operands.
ROW_LOOP(atan2, elem, MATH(atan2)(x[i], y[i]))

UNARY_LOOP(log_gamma)
UNARY_LOOP(digamma)
UNARY_LOOP(inverse_erf)
UNARY_LOOP(inverse_normal_cdf)

HOT ROW_LOOP(square, elem, x[i] * x[i])
HOT ROW_LOOP(cube, elem, x[i] * x[i] * x[i])

// Squares and cubes, as in losses and GELU, are most of what models raise, and far cheaper by multiplication.
static gdbg_status *pow_compute(struct kernel_call *call) {
    elem exponent = call->in[1]->shape.rank == 0 ? *(const elem *)call->in[1]->data : 0;
    if (exponent != 2 && exponent != 3) return elementwise_compute(call);
    return elementwise_flat(call, exponent == 2 ? square_row : cube_row, &call->in[0]->shape);
}

const struct kernel_def TYPED(transcendental_kernels)[] = {
    {VECTOR_MATH("Exp", exp), DEVICE_FORMULA(Exp)},
    {VECTOR_MATH("Expm1", expm1), DEVICE_FORMULA(Expm1)},
    {VECTOR_MATH("Log", log), DEVICE_FORMULA(Log)},
    {VECTOR_MATH("Log1p", log1p), DEVICE_FORMULA(Log1p)},
    {VECTOR_MATH("Xlogy", xlogy), DEVICE_FORMULA(Xlogy)},
    {VECTOR_MATH("Xlog1py", xlog1py), DEVICE_FORMULA(Xlog1py)},
    // Only the CPU looks at the exponent first.
    {"Pow", ELEM_DTYPE, pow_compute, ROW(pow), .variant = COST_VECTOR_MATH,
     ON_DEVICE(device_computes, MAP_Pow, elementwise_compute)},
    {VECTOR_MATH("Sin", sin), DEVICE_FORMULA(Sin)},
    {VECTOR_MATH("Cos", cos), DEVICE_FORMULA(Cos)},
    {VECTOR_MATH("Tan", tan)},
    {VECTOR_MATH("Asin", asin)},
    {VECTOR_MATH("Acos", acos)},
    {VECTOR_MATH("Atan", atan)},
    {SCALAR_MATH("Atan2", atan2)},
    {SCALAR_MATH("Sinh", sinh)},
    {SCALAR_MATH("Cosh", cosh)},
    {VECTOR_MATH("Tanh", tanh), DEVICE_FORMULA(Tanh)},
    {SCALAR_MATH("Asinh", asinh)},
    {SCALAR_MATH("Acosh", acosh)},
    {VECTOR_MATH("Atanh", atanh)},
    {VECTOR_MATH("Erf", erf), DEVICE_FORMULA(Erf)},
    {VECTOR_MATH("Erfc", erfc), DEVICE_FORMULA(Erfc)},
    {SCALAR_MATH("Erfinv", inverse_erf)},
    {SCALAR_MATH("Ndtri", inverse_normal_cdf)},
    {SCALAR_MATH("Lgamma", log_gamma)},
    {SCALAR_MATH("Digamma", digamma)},
    {VECTOR_MATH("Sigmoid", sigmoid), DEVICE_FORMULA(Sigmoid)},
    {VECTOR_MATH("Elu", elu), DEVICE_FORMULA(Elu)},
    {VECTOR_MATH("Selu", selu), DEVICE_FORMULA(Selu)},
    {VECTOR_MATH("Softplus", softplus), DEVICE_FORMULA(Softplus)},
    {"SoftplusGrad", ELEM_DTYPE, same_shape_compute, ROW(softplus_grad), .variant = COST_VECTOR_MATH,
     DEVICE_FORMULA(SoftplusGrad)},
    {0},
};
// clang-format on
