// Transcendental functions over arrays, in the widest instructions that the CPU has. Equal inputs give equal outputs
// wherever they lie in an array, NaN and Inf come out as from libm, and errors are within 8 units in the last place
// except near underflow. `out` may be an input, but must not otherwise overlap one.
//
//   void vector_exp_f32(float *out, const float *in, size_t count);
//   void vector_pow_f64(double *out, const double *a, const double *b, size_t count);
//
// In a `*_typed.c` file, call TYPED(vector_exp).
#pragma once

#include <stddef.h>

// clang-format off
#define VECTOR_UNARY_FUNCTIONS(X)                                             \
    X(exp) X(expm1) X(log) X(log1p) X(tanh) X(sigmoid) X(softplus) X(erf) X(erfc) \
    X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) X(atanh)
#define VECTOR_BINARY_FUNCTIONS(X) X(pow)
// clang-format on

#define VECTOR_DECLARE_UNARY(name)                                       \
    void vector_##name##_f32(float *out, const float *in, size_t count); \
    void vector_##name##_f64(double *out, const double *in, size_t count);
#define VECTOR_DECLARE_BINARY(name)                                                     \
    void vector_##name##_f32(float *out, const float *a, const float *b, size_t count); \
    void vector_##name##_f64(double *out, const double *a, const double *b, size_t count);

VECTOR_UNARY_FUNCTIONS(VECTOR_DECLARE_UNARY)
VECTOR_BINARY_FUNCTIONS(VECTOR_DECLARE_BINARY)
