// Elementwise ops that take complex numbers apart, and the transcendental functions of complex numbers.
#include "runtime/kernels/math/formulas.h"
#include "runtime/kernels/math/loops.h"

#define LIBM_LOOP(name) ROW_LOOP(name, elem, MATH(name)(x[i]))

// Keeps its precision near 0, by exp(x) - 1 = 2 exp(x / 2) sinh(x / 2).
static elem exp_minus_one(elem x) {
    return MATH(abs)(x) < 1 ? 2 * MATH(exp)(x / 2) * MATH(sinh)(x / 2) : MATH(exp)(x) - 1;
}

// Keeps its precision near 0, by log(1 + x) = 2 atanh(x / (2 + x)).
static elem log_one_plus(elem x) { return MATH(abs)(x) < 0.5 ? 2 * MATH(atanh)(x / (2 + x)) : MATH(log)(1 + x); }

static gdbg_status *part_compute(struct kernel_call *call) {
    enum dtype result = call->out_ports[0].dtype;
    if (!dtype_is_float(result) || dtype_size(result) != sizeof(real))
        return INVALID("the parts of %s are not %s", dtype_name(ELEM_DTYPE), dtype_name(result));
    return elementwise_compute(call);
}

// Each part by itself, the lower bound first.
static real clip_part(real x, real low, real high) { return MIN(high, MAX(low, x)); }

static elem clip_parts(elem x, elem low, elem high) {
    return __builtin_complex(clip_part(MATH(real)(x), MATH(real)(low), MATH(real)(high)),
                             clip_part(MATH(imag)(x), MATH(imag)(low), MATH(imag)(high)));
}

// clang-format off
ROW_LOOP(clip_parts, elem, clip_parts(x[i], y[i], z[i]))
ROW_LOOP(real_part, real, MATH(real)(x[i]))
ROW_LOOP(imaginary_part, real, MATH(imag)(x[i]))
ROW_LOOP(magnitude, real, MATH(abs)(x[i]))
ROW_LOOP(angle, real, MATH(arg)(x[i]))
UNARY_LOOP(conjugate)
LIBM_LOOP(exp)
LIBM_LOOP(log)
LIBM_LOOP(sin)
LIBM_LOOP(cos)
LIBM_LOOP(tan)
LIBM_LOOP(asin)
LIBM_LOOP(acos)
LIBM_LOOP(atan)
LIBM_LOOP(sinh)
LIBM_LOOP(cosh)
LIBM_LOOP(tanh)
LIBM_LOOP(asinh)
LIBM_LOOP(acosh)
LIBM_LOOP(atanh)
UNARY_LOOP(exp_minus_one)
UNARY_LOOP(log_one_plus)
ROW_LOOP(pow, elem, MATH(pow)(x[i], y[i]))
ROW_LOOP(sigmoid, elem, 1 / (1 + MATH(exp)(-x[i])))
ROW_LOOP(xlogy, elem, mul_no_nan(MATH(log)(y[i]), x[i]))
ROW_LOOP(xlog1py, elem, mul_no_nan(log_one_plus(y[i]), x[i]))

const struct kernel_def TYPED(complex_kernels)[] = {
    {"Real", ELEM_DTYPE, part_compute, ROW(real_part)},
    {"Imag", ELEM_DTYPE, part_compute, ROW(imaginary_part)},
    {"ComplexAbs", ELEM_DTYPE, part_compute, ROW(magnitude), .variant = COST_SCALAR_MATH},
    {"Angle", ELEM_DTYPE, part_compute, ROW(angle), .variant = COST_SCALAR_MATH},
    {ELEMENTWISE("Conj", conjugate)},
    {"ClipByValue", ELEM_DTYPE, clip_compute, ROW(clip_parts)},
    {SCALAR_MATH("Exp", exp)},
    {SCALAR_MATH("Expm1", exp_minus_one)},
    {SCALAR_MATH("Log", log)},
    {SCALAR_MATH("Log1p", log_one_plus)},
    {SCALAR_MATH("Xlogy", xlogy)},
    {SCALAR_MATH("Xlog1py", xlog1py)},
    {SCALAR_MATH("Pow", pow)},
    {SCALAR_MATH("Sin", sin)},
    {SCALAR_MATH("Cos", cos)},
    {SCALAR_MATH("Tan", tan)},
    {SCALAR_MATH("Asin", asin)},
    {SCALAR_MATH("Acos", acos)},
    {SCALAR_MATH("Atan", atan)},
    {SCALAR_MATH("Sinh", sinh)},
    {SCALAR_MATH("Cosh", cosh)},
    {SCALAR_MATH("Tanh", tanh)},
    {SCALAR_MATH("Asinh", asinh)},
    {SCALAR_MATH("Acosh", acosh)},
    {SCALAR_MATH("Atanh", atanh)},
    {SCALAR_MATH("Sigmoid", sigmoid)},
    {0},
};
// clang-format on
