// What the elementwise ops do to one element, for any back end. Each formula exists for the dtypes that it suits.
#pragma once

#include "runtime/elements/elem.h"

#if ELEM_IS_COMPLEX
FORMULA elem conjugate(elem x) { return _Generic(x, float complex : conjf, default : conj)(x); }
#else
FORMULA elem conjugate(elem x) { return x; }
#endif

FORMULA elem squared_difference(elem x, elem y) { return conjugate(x - y) * (x - y); }

#if ELEM_IS_COMPLEX
FORMULA elem sign(elem x) { return x == 0 ? 0 : x / MATH(abs)(x); }
#elif !ELEM_IS_UNSIGNED
FORMULA elem sign(elem x) { return x > 0 ? 1 : x < 0 ? -1 : x == 0 ? 0 : x; }
#endif

#if ELEM_IS_INTEGER

// The divisor is not 0. Dividing the lowest integer by -1 wraps, where the hardware would trap.
FORMULA bool is_minus_one(elem y) { return ELEM_IS_SIGNED && y == (elem)-1; }
FORMULA elem truncate_div(elem x, elem y) { return is_minus_one(y) ? -x : x / y; }
FORMULA elem truncate_mod(elem x, elem y) { return is_minus_one(y) ? 0 : x % y; }

// The exponent is not negative. The result wraps.
FORMULA elem integer_pow(elem base, elem exponent) {
    elem power = 1;
    for (; exponent; exponent >>= 1, base *= base) power *= exponent & 1 ? base : 1;
    return power;
}

// `bits` is the width of the tensor's own dtype, which may be narrower than `elem`. Shifts stop short of it.
FORMULA elem shift_distance(elem y, elem bits) { return elem_min(elem_max(y, 0), bits - 1); }
FORMULA elem left_shift(elem x, elem y, elem bits) { return (elem)((uint64_t)x << shift_distance(y, bits)); }
FORMULA elem right_shift(elem x, elem y, elem bits) { return x >> shift_distance(y, bits); }
FORMULA int population_count(elem x, elem bits) { return __builtin_popcountll((uint64_t)x << (64 - bits)); }

#elif ELEM_IS_FLOAT

FORMULA elem truncate_div(elem x, elem y) { return MATH(trunc)(x / y); }
FORMULA elem truncate_mod(elem x, elem y) { return MATH(fmod)(x, y); }

#endif

#if !ELEM_IS_COMPLEX

// Whether a truncating division by `y` rounded up, given its remainder.
FORMULA bool rounded_up(elem remainder, elem y) { return remainder != 0 && (remainder > 0) != (y > 0); }

FORMULA elem floor_mod(elem x, elem y) {
    elem remainder = truncate_mod(x, y);
    return rounded_up(remainder, y) ? remainder + y : remainder;
}

#if ELEM_IS_INTEGER
FORMULA elem floor_div(elem x, elem y) { return truncate_div(x, y) - rounded_up(truncate_mod(x, y), y); }
#else
FORMULA elem floor_div(elem x, elem y) { return MATH(floor)(x / y); }
#endif

// A NaN in `x` is kept, and one in a bound is ignored. Where the bounds cross, the lower wins.
FORMULA elem at_least(elem x, elem low) { return x < low ? low : x; }
FORMULA elem at_most(elem x, elem high) { return high < x ? high : x; }
FORMULA elem clip(elem x, elem low, elem high) { return at_least(at_most(x, high), low); }

FORMULA elem relu(elem x) { return at_least(x, 0); }
FORMULA elem relu6(elem x) { return clip(x, 0, 6); }
// These multiply by their mask, so a NaN or infinite gradient gives NaN even where it is masked.
FORMULA elem relu_grad(elem gradient, elem x) { return gradient * (elem)(x > 0 ? 1 : 0); }
FORMULA elem relu6_grad(elem gradient, elem x) { return gradient * (elem)(x > 0 && x < 6 ? 1 : 0); }

#endif

#if ELEM_IS_FLOAT

#define SELU_SCALE ((elem)1.0507009873554804934193349852946)
#define SELU_SCALE_ALPHA ((elem)1.7580993408473768599402175208123)

// The CPU has these two only for whole vectors, in vector_isa.c.
FORMULA elem sigmoid(elem x) { return 1 / (1 + MATH(exp)(-x)); }
FORMULA elem softplus(elem x) { return (x > 0 ? x : 0) + MATH(log1p)(MATH(exp)(x > 0 ? -x : x)); }

FORMULA elem leaky_relu_grad(elem gradient, elem x, elem alpha) { return x > 0 ? gradient : gradient * alpha; }
FORMULA elem leaky_relu(elem x, elem alpha) { return leaky_relu_grad(x, x, alpha); }
FORMULA elem elu(elem x, elem exp_x) { return x < 0 ? exp_x - 1 : x; }
FORMULA elem elu_grad(elem gradient, elem y) { return y < 0 ? (y + 1) * gradient : gradient; }
FORMULA elem selu(elem x, elem exp_x) { return x < 0 ? SELU_SCALE_ALPHA * (exp_x - 1) : SELU_SCALE * x; }
FORMULA elem selu_grad(elem gradient, elem y) { return gradient * (y < 0 ? y + SELU_SCALE_ALPHA : SELU_SCALE); }
FORMULA elem softsign(elem x) { return x / (MATH(fabs)(x) + 1); }
FORMULA elem softsign_grad(elem gradient, elem x) { return gradient / ((MATH(fabs)(x) + 1) * (MATH(fabs)(x) + 1)); }
FORMULA elem hard_sigmoid(elem x, elem alpha, elem beta) { return clip(alpha * x + beta, 0, 1); }
FORMULA elem hard_swish(elem x) { return x * hard_sigmoid(x, (elem)(1.0 / 6), (elem)0.5); }

FORMULA elem gelu_tanh_argument(elem x) { return (elem)(M_2_SQRTPI * M_SQRT1_2) * (x + (elem)0.044715 * x * x * x); }
FORMULA elem gelu(elem x, bool by_tanh) {
    return (elem)0.5 * x * (1 + (by_tanh ? MATH(tanh)(gelu_tanh_argument(x)) : MATH(erf)(x * (elem)M_SQRT1_2)));
}

FORMULA bool is_inf_of_sign(elem x, bool positive, bool negative) {
    return x > ELEM_HIGHEST ? positive : x < ELEM_LOWEST && negative;
}

#endif

#if !ELEM_IS_INTEGER

FORMULA elem reciprocal_root(elem x) { return 1 / MATH(sqrt)(x); }

// A zero on one side wins over anything on the other, NaN included.
FORMULA elem mul_no_nan(elem x, elem y) { return y == 0 ? 0 : x * y; }
FORMULA elem div_no_nan(elem x, elem y) { return y == 0 ? 0 : x / y; }
FORMULA elem xdivy(elem x, elem y) { return x == 0 ? 0 : x / y; }

// Gradients, from the forward op's output `y`. For a complex tanh or sigmoid, the graph has conjugated it.
FORMULA elem tanh_grad(elem y, elem dy) { return dy * (1 - y * y); }
FORMULA elem sigmoid_grad(elem y, elem dy) { return dy * y * (1 - y); }
FORMULA elem sqrt_grad(elem y, elem dy) { return dy == 0 ? 0 : (real)0.5 * dy / conjugate(y); }
FORMULA elem rsqrt_grad(elem y, elem dy) { return dy == 0 ? 0 : (real)-0.5 * (dy * conjugate(y)) * conjugate(y * y); }
FORMULA elem reciprocal_grad(elem y, elem dy) { return dy == 0 ? 0 : -dy * conjugate(y * y); }

#endif
