// Elementwise ops for the higher functions. All are computed in double precision.
#include "runtime/kernels/math/higher_functions.h"
#include "runtime/kernels/math/loops.h"

static double unscaled_i(int order, double x) { return scaled_bessel_i(order, x) * exp(fabs(x)); }
static double unscaled_k(int order, double x) { return scaled_bessel_k(order, x) * (x > 0 ? exp(-x) : 1); }

// Unlike libm, TensorFlow has no value at infinity, and extends the pole at 0 over the negative numbers.
static double first_kind(int order, double x) { return isinf(x) ? NAN : jn(order, x); }
static double second_kind(int order, double x) {
    if (ELEM_BITS == 32 && order == 1 && x == 0) return NAN; // its formula for float32 has 0 times infinity
    return x <= 0 ? -INFINITY : isinf(x) ? NAN : yn(order, x);
}

// Operands that are not scalars must have one shape.
static gdbg_status *beta_compute(struct kernel_call *call) {
    for (int i = 0; i < call->in_count; i++) {
        int next = (i + 1) % call->in_count;
        if (call->in[i]->shape.rank && call->in[next]->shape.rank) TRY(kernel_expect_same_shape(call, i, next));
    }
    return elementwise_compute(call);
}

// clang-format off
ROW_LOOP(i0, elem, unscaled_i(0, x[i]))
ROW_LOOP(i1, elem, unscaled_i(1, x[i]))
ROW_LOOP(i0e, elem, scaled_bessel_i(0, x[i]))
ROW_LOOP(i1e, elem, scaled_bessel_i(1, x[i]))
ROW_LOOP(k0, elem, unscaled_k(0, x[i]))
ROW_LOOP(k1, elem, unscaled_k(1, x[i]))
ROW_LOOP(k0e, elem, scaled_bessel_k(0, x[i]))
ROW_LOOP(k1e, elem, scaled_bessel_k(1, x[i]))
ROW_LOOP(j0, elem, first_kind(0, x[i]))
ROW_LOOP(j1, elem, first_kind(1, x[i]))
ROW_LOOP(y0, elem, second_kind(0, x[i]))
ROW_LOOP(y1, elem, second_kind(1, x[i]))
UNARY_LOOP(dawson_integral)
UNARY_LOOP(exponential_integral)
UNARY_LOOP(fresnel_cosine)
UNARY_LOOP(fresnel_sine)
UNARY_LOOP(spence)
BINARY_LOOP(lower_gamma)
BINARY_LOOP(upper_gamma)
BINARY_LOOP(lower_gamma_slope)
BINARY_LOOP(gamma_sample_slope)
BINARY_LOOP(hurwitz_zeta)
BINARY_LOOP(polygamma)
ROW_LOOP(incomplete_beta, elem, incomplete_beta(x[i], y[i], z[i]))

const struct kernel_def TYPED(higher_function_kernels)[] = {
    {SCALAR_MATH("BesselI0", i0)},
    {SCALAR_MATH("BesselI1", i1)},
    {SCALAR_MATH("BesselI0e", i0e)},
    {SCALAR_MATH("BesselI1e", i1e)},
    {SCALAR_MATH("BesselK0", k0)},
    {SCALAR_MATH("BesselK1", k1)},
    {SCALAR_MATH("BesselK0e", k0e)},
    {SCALAR_MATH("BesselK1e", k1e)},
    {SCALAR_MATH("BesselJ0", j0)},
    {SCALAR_MATH("BesselJ1", j1)},
    {SCALAR_MATH("BesselY0", y0)},
    {SCALAR_MATH("BesselY1", y1)},
    {SCALAR_MATH("Dawsn", dawson_integral)},
    {SCALAR_MATH("Expint", exponential_integral)},
    {SCALAR_MATH("FresnelCos", fresnel_cosine)},
    {SCALAR_MATH("FresnelSin", fresnel_sine)},
    {SCALAR_MATH("Spence", spence)},
    {SCALAR_MATH("Igamma", lower_gamma)},
    {SCALAR_MATH("Igammac", upper_gamma)},
    {SCALAR_MATH("IgammaGradA", lower_gamma_slope)},
    {SCALAR_MATH("RandomGammaGrad", gamma_sample_slope)},
    {SCALAR_MATH("Zeta", hurwitz_zeta)},
    {SCALAR_MATH("Polygamma", polygamma)},
    {"Betainc", ELEM_DTYPE, beta_compute, ROW(incomplete_beta), .variant = COST_SCALAR_MATH},
    {0},
};
// clang-format on
