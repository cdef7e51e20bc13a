// Bessel functions, incomplete gamma and beta functions and their like, which libm lacks, in double precision. Outside
// their domains they give what TensorFlow does.
#pragma once

// The modified Bessel functions of order 0 or 1: I(x) exp(-|x|) and K(x) exp(x).
double scaled_bessel_i(int order, double x);
double scaled_bessel_k(int order, double x);

double dawson_integral(double x);
double exponential_integral(double x); // Ei
double fresnel_cosine(double x);
double fresnel_sine(double x);
double spence(double x); // the dilogarithm of 1 - x

// The regularised incomplete gamma functions P and Q, and the derivative of P by `a`.
double lower_gamma(double a, double x);
double upper_gamma(double a, double x);
double lower_gamma_slope(double a, double x);
// The derivative by `a` of a sample `x` of Gamma(a), at a fixed quantile.
double gamma_sample_slope(double a, double x);

double incomplete_beta(double a, double b, double x); // regularised
double hurwitz_zeta(double x, double q);
double polygamma(double n, double x);
