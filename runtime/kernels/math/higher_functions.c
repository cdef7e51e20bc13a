// Each is a power series where that loses no digits, and elsewhere a continued fraction or an asymptotic series. The
// formulas are those of the NIST Digital Library of Mathematical Functions, whose numbers the comments give.
#include "runtime/kernels/math/higher_functions.h"

#include "runtime/kernels/math/special.h"

#include <complex.h>
#include <float.h>

enum { MOST_TERMS = 20000 };
static const double euler_gamma = 0.57721566490153286061;

// False for NaN, which ends a series.
static bool still_counts(double term, double sum) { return fabs(term) > fabs(sum) * (DBL_EPSILON / 4); }

static double log_gamma(double x) { return lgamma_r(x, &(int){0}); }

// 10.25.2 and 10.40.1.
double scaled_bessel_i(int order, double x) {
    double size = fabs(x), term = 1, sum = 1;
    if (size <= 25) {
        for (int k = 1; still_counts(term, sum); k++) sum += term *= x * x / (4.0 * k * (k + order));
        sum *= exp(-size) * (order ? size / 2 : 1);
    } else {
        for (int k = 1; still_counts(term, sum); k++)
            sum += term *= ((2.0 * k - 1) * (2 * k - 1) - 4 * order) / (8.0 * k * size);
        sum /= sqrt(2 * M_PI) * sqrt(size);
    }
    return order ? copysign(sum, x) : sum;
}

// The trapezoidal rule on 10.32.9, which converges exponentially.
double scaled_bessel_k(int order, double x) {
    if (x <= 0) return INFINITY;
    if (isinf(x)) return 0;
    if (x < 1e-9) return exp(x) * (order ? 1 / x : -log(x / 2) - euler_gamma);
    double step = 0.4 / sqrt(x + 4), term = 1, sum = 0.5;
    for (int k = 1; still_counts(term, sum); k++) {
        double half = sinh(k * step / 2), rise = 2 * half * half; // cosh - 1
        sum += term = exp(-x * rise) * (order ? 1 + rise : 1);
    }
    return sum * step;
}

double dawson_integral(double x) {
    double term = 1, sum = 1;
    if (fabs(x) < 6.5) {
        for (int k = 1; still_counts(term, sum); k++) sum += (term *= x * x / k) / (2 * k + 1);
        return x * sum * exp(-x * x);
    }
    for (int k = 1; still_counts(term, sum); k++) sum += term *= (k - 0.5) / (x * x);
    return sum * 0.5 / x;
}

// 6.6.1 and 6.12.2.
double exponential_integral(double x) {
    if (x < 0) return NAN;
    double term = 1, sum = 1;
    if (x <= 45) {
        for (int k = 2; still_counts(term, sum); k++) sum += (term *= x / k) / k;
        return euler_gamma + log(x) + x * sum;
    }
    for (int k = 1; still_counts(term, sum); k++) sum += term *= k / x;
    return exp(x) / x * sum;
}

// C(x) + i S(x), by its series or by 7.9.2.
static double complex fresnel(double x) {
    enum { SERIES_TERMS = 32, FRACTION_TERMS = 64 };
    double size = fabs(x), angle = M_PI_2 * x * x;
    if (size < 1.5) {
        double complex term = 1, sum = 1;
        for (int k = 1; k < SERIES_TERMS; k++) sum += (term *= I * angle / k) / (2 * k + 1);
        return x * sum;
    }
    double complex value = __builtin_complex(0.5, 0.5), tail = 0;
    if (size > 36974) return copysign(1, x) * value; // where TensorFlow stops following the ripple
    for (int k = FRACTION_TERMS; k > 0; k--)
        tail = (2.0 * k - 1) * 2 * k / (__builtin_complex(4.0 * k + 1, -2 * angle) - tail);
    return copysign(1, x) *
           (value - size * cexp(__builtin_complex(0.0, angle)) / (__builtin_complex(1.0, -2 * angle) - tail));
}

double fresnel_cosine(double x) { return creal(fresnel(x)); }
double fresnel_sine(double x) { return cimag(fresnel(x)); }

// For |x| up to 1/2.
static double dilogarithm(double x) {
    double power = 1, sum = 1;
    for (int k = 2; still_counts(power, sum); k++) sum += (power *= x) / (k * k);
    return x * sum;
}

// 25.12.4 and 25.12.6.
double spence(double x) {
    if (!(x >= 0) || isinf(x)) return NAN;
    if (x > 1.5) return -0.5 * log(x) * log(x) - spence(1 / x);
    if (x >= 0.5) return dilogarithm(1 - x);
    return M_PI * M_PI / 6 - (x == 0 ? 0 : log(x) * log1p(-x) + dilogarithm(x));
}

// Incomplete gamma functions

// P or Q is `sum` times x^a exp(-x) / Gamma(a).
struct gamma_part {
    bool is_upper;
    double sum, slope; // the derivative is by `a`
};

// 8.7.1.
static struct gamma_part lower_series(double a, double x) {
    double term = 1 / a, rate = -1 / a;
    struct gamma_part part = {false, term, term * rate};
    for (int k = 1; k < MOST_TERMS && still_counts(term, part.sum); k++) {
        term *= x / (a + k);
        rate -= 1 / (a + k);
        part.sum += term;
        part.slope += term * rate;
    }
    return part;
}

// The even part of 8.9.2, by Lentz's method. Each `_rate` is the derivative of a logarithm.
static struct gamma_part upper_fraction(double a, double x) {
    double below = x + 1 - a, above = INFINITY, below_rate = -1 / below, above_rate = 0;
    double sum = 1 / below, rate = -below_rate;
    for (int k = 1; k < MOST_TERMS; k++) {
        double top = k * (a - k), base = x + 2 * k + 1 - a;
        double below_slope = (k - top * below_rate) / below - 1, above_slope = (k - top * above_rate) / above - 1;
        below = base + top / below;
        above = base + top / above;
        below_rate = below_slope / below;
        above_rate = above_slope / above;
        sum *= above / below;
        rate += above_rate - below_rate;
        if (!still_counts((above - below) / 8, below) && !still_counts((above_rate - below_rate) / 8, rate)) break;
    }
    return (struct gamma_part){true, sum, sum * rate};
}

static struct gamma_part gamma_part(double a, double x) {
    return x > 1 && x > a ? upper_fraction(a, x) : lower_series(a, x);
}

static double gamma_weight(double a, double x) { return exp(a * log(x) - x - log_gamma(a)); }

static double incomplete_gamma(double a, double x, bool upper) {
    if (!(a > 0 && x >= 0)) return NAN;
    if (x == 0 || isinf(x) || isinf(a)) return isinf(x) && isfinite(a) ? !upper : upper && isfinite(x);
    struct gamma_part part = gamma_part(a, x);
    double value = part.sum * gamma_weight(a, x);
    return part.is_upper == upper ? value : 1 - value;
}

double lower_gamma(double a, double x) { return x == 0 ? 0 : incomplete_gamma(a, x, false); }
double upper_gamma(double a, double x) { return incomplete_gamma(a, x, true); }

double gamma_sample_slope(double a, double x) {
    if (x == 0) return 0;
    if (!(a > 0 && x > 0)) return NAN;
    if (isinf(a) || isinf(x)) return 0;
    struct gamma_part part = gamma_part(a, x);
    return (part.is_upper ? x : -x) * (part.slope + part.sum * (log(x) - digamma(a)));
}

double lower_gamma_slope(double a, double x) {
    double slope = gamma_sample_slope(a, x);
    return slope == 0 ? 0 : -slope * gamma_weight(a, x) / x;
}

// 8.17.22, by Lentz's method.
static double beta_fraction(double a, double b, double x) {
    double below = INFINITY, above = 1, value = 1;
    for (int k = 1; k < MOST_TERMS; k++) {
        int m = k / 2;
        double top = (k % 2 ? -(a + m) * (a + b + m) : m * (b - m)) * x / ((a + k - 1) * (a + k));
        below = k == 1 ? 1 : 1 + top / below;
        above = 1 + top / above;
        if (below == 0) below = DBL_EPSILON * DBL_EPSILON;
        if (above == 0) above = DBL_EPSILON * DBL_EPSILON;
        value *= above / below;
        if (k % 2 && !still_counts((above - below) / 8, below)) break;
    }
    return exp(a * log(x) + b * log1p(-x) + log_gamma(a + b) - log_gamma(a) - log_gamma(b)) / (a * value);
}

double incomplete_beta(double a, double b, double x) {
    if (a <= 0 || b <= 0 || !(x >= 0 && x <= 1)) return NAN;
    if (x == 0 || x == 1) return x;
    return x < (a + 1) / (a + b + 2) ? beta_fraction(a, b, x) : 1 - beta_fraction(b, a, 1 - x);
}

// For a positive `q`: some terms one by one, and the rest by the Euler-Maclaurin formula.
static double positive_zeta(double x, double q) {
    enum { PLAIN_TERMS = 16 };
    static const double bernoulli[] = {1. / 6,  -1. / 30,     1. / 42, -1. / 30,
                                       5. / 66, -691. / 2730, 7. / 6,  -3617. / 510};
    double sum = 0;
    for (int k = 0; k < PLAIN_TERMS; k++) sum += pow(q + k, -x);
    double rest = q + PLAIN_TERMS, power = pow(rest, -x);
    if (isinf(x) || isinf(q)) return sum;
    sum += pow(rest, 1 - x) / (x - 1) + power / 2;
    double term = power * x / (2 * rest);
    for (int k = 1; k <= (int)ARRAY_SIZE(bernoulli) && term != 0; k++) {
        sum += term * bernoulli[k - 1];
        term *= (x + 2 * k - 1) / rest * (x + 2 * k) / rest / ((2 * k + 1) * (2 * k + 2));
    }
    return sum;
}

double hurwitz_zeta(double x, double q) {
    if (x == 1) return INFINITY;
    if (!(x > 1) || isnan(q)) return NAN;
    if (q > 0) return positive_zeta(x, q);
    bool is_even = x / 2 == floor(x / 2);
    double fraction = q - floor(q);
    if (q == floor(q)) return is_even ? INFINITY : NAN;
    if (x != floor(x)) return NAN;
    double negative_terms = positive_zeta(x, 1 - fraction) - positive_zeta(x, 1 - q);
    return positive_zeta(x, fraction) + (is_even ? negative_terms : -negative_terms);
}

double polygamma(double n, double x) {
    if (n < 0 || n != floor(n)) return NAN;
    return n == 0 ? digamma(x) : pow(-1, n + 1) * tgamma(n + 1) * hurwitz_zeta(n + 1, x);
}
