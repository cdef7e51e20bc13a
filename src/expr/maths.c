// Elementwise functions whose results are floats.
#include "src/expr/elementwise.h"

#include <complex.h>
#include <math.h>

#define FROM_LIBM(name) UNARY(name##_real, double, double, name(x))
#define FROM_LIBM_WITH_COMPLEX(name) FROM_LIBM(name) UNARY(name##_complex, double complex, double complex, c##name(x))

// clang-format off
FROM_LIBM_WITH_COMPLEX(sqrt)
FROM_LIBM_WITH_COMPLEX(exp)
FROM_LIBM_WITH_COMPLEX(log)
FROM_LIBM_WITH_COMPLEX(sin)
FROM_LIBM_WITH_COMPLEX(cos)
FROM_LIBM_WITH_COMPLEX(tan)
FROM_LIBM_WITH_COMPLEX(sinh)
FROM_LIBM_WITH_COMPLEX(cosh)
FROM_LIBM_WITH_COMPLEX(tanh)
FROM_LIBM(cbrt)
FROM_LIBM(exp2)
FROM_LIBM(expm1)
FROM_LIBM(log2)
FROM_LIBM(log10)
FROM_LIBM(log1p)
FROM_LIBM(asin)
FROM_LIBM(acos)
FROM_LIBM(atan)
FROM_LIBM(asinh)
FROM_LIBM(acosh)
FROM_LIBM(atanh)
FROM_LIBM(erf)
FROM_LIBM(rint)
UNARY(sigmoid_real, double, double, 1 / (1 + exp(-x)))
UNARY(angle_real, double, double, atan2(0, x))
UNARY(angle_complex, double complex, double complex, carg(x))
BINARY(atan2_real, double, double, atan2(x, y))
BINARY(hypot_real, double, double, hypot(x, y))
// clang-format on

#define FLOAT_LOOPS(...) \
    elementwise, COMPUTES_FLOAT, { [LANE_REAL] = __VA_ARGS__ }

const struct function maths_functions[] = {
    {"sqrt", "x", FLOAT_LOOPS(sqrt_real, sqrt_complex)},
    {"cbrt", "x", FLOAT_LOOPS(cbrt_real)},
    {"exp", "x", FLOAT_LOOPS(exp_real, exp_complex)},
    {"exp2", "x", FLOAT_LOOPS(exp2_real)},
    {"expm1", "x", FLOAT_LOOPS(expm1_real)},
    {"log", "x", FLOAT_LOOPS(log_real, log_complex)},
    {"log2", "x", FLOAT_LOOPS(log2_real)},
    {"log10", "x", FLOAT_LOOPS(log10_real)},
    {"log1p", "x", FLOAT_LOOPS(log1p_real)},
    {"sin", "x", FLOAT_LOOPS(sin_real, sin_complex)},
    {"cos", "x", FLOAT_LOOPS(cos_real, cos_complex)},
    {"tan", "x", FLOAT_LOOPS(tan_real, tan_complex)},
    {"sinh", "x", FLOAT_LOOPS(sinh_real, sinh_complex)},
    {"cosh", "x", FLOAT_LOOPS(cosh_real, cosh_complex)},
    {"tanh", "x", FLOAT_LOOPS(tanh_real, tanh_complex)},
    {"arcsin", "x", FLOAT_LOOPS(asin_real)},
    {"arccos", "x", FLOAT_LOOPS(acos_real)},
    {"arctan", "x", FLOAT_LOOPS(atan_real)},
    {"arcsinh", "x", FLOAT_LOOPS(asinh_real)},
    {"arccosh", "x", FLOAT_LOOPS(acosh_real)},
    {"arctanh", "x", FLOAT_LOOPS(atanh_real)},
    {"arctan2", "y x", FLOAT_LOOPS(atan2_real)},
    {"hypot", "x y", FLOAT_LOOPS(hypot_real)},
    {"erf", "x", FLOAT_LOOPS(erf_real)},
    {"rint", "x", FLOAT_LOOPS(rint_real)},
    {"sigmoid", "x", FLOAT_LOOPS(sigmoid_real)},
    {"angle", "x", elementwise, COMPUTES_FLOAT | GIVES_REAL, {[LANE_REAL] = angle_real, angle_complex}},
    {0},
};
