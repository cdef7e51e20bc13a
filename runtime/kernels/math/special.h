// Special functions that libm lacks, in double precision, for any back end.
#pragma once

#include "base/compiler.h"

#include <math.h>

// By recurrence up to where the asymptotic series is exact.
FORMULA double positive_digamma(double x) {
    double skipped = 0;
    while (x < 12) skipped += 1 / x++;
    double z = 1 / (x * x);
    double series =
        z * (1. / 12 - z * (1. / 120 - z * (1. / 252 - z * (1. / 240 - z * (1. / 132 - z * 691. / 32760)))));
    return log(x) - 0.5 / x - series - skipped;
}

// NaN at the poles, 0 among them.
FORMULA double digamma(double x) {
    if (!(x <= 0)) return positive_digamma(x);
    double fraction = x - rint(x);
    return fraction == 0 ? NAN : positive_digamma(1 - x) - M_PI / tan(M_PI * fraction);
}

// The y for which erf(y) is `central` and erfc(y) is `tail`. Both are given, since rounding spoils whichever is
// near 1. A rough guess (in the tail, Abramowitz and Stegun's 26.2.23) is refined by Halley's method.
FORMULA double inverse_erf_of_parts(double central, double tail) {
    if (!(tail > 0)) return tail == 0 ? INFINITY : NAN;
    double y = central / M_2_SQRTPI;
    if (central >= 0.5) {
        double t = sqrt(2 * (M_LN2 - log(tail)));
        y = t - (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
        y *= M_SQRT1_2;
    }
    for (int turn = 0; turn < 3; turn++) {
        double newton = (central < 0.5 ? erf(y) - central : tail - erfc(y)) * exp(y * y) / M_2_SQRTPI;
        y -= newton / (1 + y * newton);
    }
    return y;
}

FORMULA double inverse_erf(double x) { return copysign(inverse_erf_of_parts(fabs(x), 1 - fabs(x)), x); }

// The quantile function of the standard normal distribution.
FORMULA double inverse_normal_cdf(double p) {
    return copysign(M_SQRT2 * inverse_erf_of_parts(fabs(2 * p - 1), 2 * (p < 0.5 ? p : 1 - p)), p - 0.5);
}
