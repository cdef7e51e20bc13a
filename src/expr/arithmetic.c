// The arithmetic operators, and functions that keep their operands' dtype.
#include "runtime/tensor/convert.h"
#include "src/expr/elementwise.h"

#include <complex.h>
#include <float.h>
#include <math.h>

// Division rounds down and a remainder has the divisor's sign, as in Python. Integers divided by 0 give 0.
static int64_t signed_remainder(int64_t x, int64_t y) {
    int64_t rest = y == 0 || y == -1 ? 0 : x % y;
    return rest && (rest < 0) != (y < 0) ? rest + y : rest;
}

static int64_t signed_quotient(int64_t x, int64_t y) {
    if (y == 0 || y == -1) return x * y;
    return x / y - (x % y && (x < 0) != (y < 0));
}

static double real_remainder(double x, double y) {
    double rest = fmod(x, y);
    if (rest == 0) return copysign(0, y);
    return (rest < 0) != (y < 0) ? rest + y : rest;
}

static double real_quotient(double x, double y) {
    if (y == 0) return x / y;
    double rest = fmod(x, y);
    double quotient = rint((x - rest) / y) - (rest != 0 && (rest < 0) != (y < 0));
    return quotient == 0 ? copysign(0, x / y) : quotient;
}

static uint64_t integer_power(uint64_t base, uint64_t exponent) {
    uint64_t result = 1;
    for (; exponent; exponent >>= 1, base *= base) result *= exponent & 1 ? base : 1;
    return result;
}

// clang-format off
BINARY(add_integer, int64_t, int64_t, x + y)
BINARY(add_real, double, double, x + y)
BINARY(add_complex, double complex, double complex, x + y)
BINARY(subtract_integer, int64_t, int64_t, x - y)
BINARY(subtract_real, double, double, x - y)
BINARY(subtract_complex, double complex, double complex, x - y)
BINARY(multiply_integer, int64_t, int64_t, x * y)
BINARY(multiply_real, double, double, x * y)
BINARY(multiply_complex, double complex, double complex, x * y)
BINARY(divide_real, double, double, x / y)
BINARY(divide_complex, double complex, double complex, x / y)
BINARY(floor_divide_signed, int64_t, int64_t, signed_quotient(x, y))
BINARY(floor_divide_unsigned, uint64_t, uint64_t, y ? x / y : 0)
BINARY(floor_divide_real, double, double, real_quotient(x, y))
BINARY(mod_signed, int64_t, int64_t, signed_remainder(x, y))
BINARY(mod_unsigned, uint64_t, uint64_t, y ? x % y : 0)
BINARY(mod_real, double, double, real_remainder(x, y))
BINARY(power_integer, uint64_t, uint64_t, integer_power(x, y))
BINARY(power_real, double, double, y == 2 ? x * x : pow(x, y))
BINARY(power_complex, double complex, double complex, y == 0 ? 1 : y == 2 ? x * x : cpow(x, y))

BINARY(and_bits, int64_t, int64_t, x & y)
BINARY(or_bits, int64_t, int64_t, x | y)
BINARY(xor_bits, int64_t, int64_t, x ^ y)
UNARY(invert_bits, int64_t, int64_t, ~x)
BINARY(shift_left, uint64_t, uint64_t, y < 64 ? x << y : 0)
BINARY(shift_right_signed, int64_t, int64_t, x >> MIN((uint64_t)y, 63))
BINARY(shift_right_unsigned, uint64_t, uint64_t, y < 64 ? x >> y : 0)

BINARY(maximum_signed, int64_t, int64_t, MAX(x, y))
BINARY(maximum_unsigned, uint64_t, uint64_t, MAX(x, y))
BINARY(maximum_real, double, double, x > y || isnan(x) ? x : y)
BINARY(minimum_signed, int64_t, int64_t, MIN(x, y))
BINARY(minimum_unsigned, uint64_t, uint64_t, MIN(x, y))
BINARY(minimum_real, double, double, x < y || isnan(x) ? x : y)

UNARY(same, int64_t, int64_t, x) // of any lane with 8-byte elements
UNARY(zero, int64_t, int64_t, ((void)x, 0))
UNARY(same_complex, double complex, double complex, x)
UNARY(negative_integer, int64_t, int64_t, -x)
UNARY(negative_real, double, double, -x)
UNARY(negative_complex, double complex, double complex, -x)
UNARY(abs_signed, int64_t, int64_t, x < 0 ? -x : x)
UNARY(abs_real, double, double, fabs(x))
UNARY(abs_complex, double complex, double complex, cabs(x))
UNARY(sign_signed, int64_t, int64_t, (x > 0) - (x < 0))
UNARY(sign_unsigned, uint64_t, uint64_t, x != 0)
UNARY(sign_real, double, double, isnan(x) ? x : (double)((x > 0) - (x < 0)))
UNARY(square_integer, int64_t, int64_t, x * x)
UNARY(square_real, double, double, x * x)
UNARY(square_complex, double complex, double complex, x * x)
UNARY(floor_real, double, double, floor(x))
UNARY(ceil_real, double, double, ceil(x))
UNARY(trunc_real, double, double, trunc(x))
UNARY(imag_complex, double complex, double complex, cimag(x))
UNARY(conj_complex, double complex, double complex, conj(x))
// clang-format on

static gdbg_status *power(struct call *call) {
    enum dtype dtype = DT_INVALID;
    TRY(operands_common_dtype(call->in, 2, &dtype));
    if (!dtype_is_integer(dtype)) return elementwise(call);
    const gdbg_tensor *base = call->in[0].tensor, *exponents = call->in[1].tensor;
    if (call->in[0].form == FORM_NUMBER && call->in[1].form == FORM_NUMBER) { // Python's 10 ** -3 and 10 ** 30
        double exponent = tensor_double_at(exponents, 0);
        bool whole = exponent >= 0 && fabs(pow(tensor_double_at(base, 0), exponent)) < 0x1p63;
        if (!whole) TRY(operand_convert(&call->in[0], DT_FLOAT64));
        return elementwise(call);
    }
    for (size_t i = 0; i < exponents->count; i++) {
        double exponent = tensor_double_at(exponents, i);
        if (exponent < 0) return INVALID("an integer cannot be raised to the power %g; make either a float", exponent);
    }
    return elementwise(call);
}

static gdbg_status *invert(struct call *call) {
    if (call->in[0].tensor->dtype != DT_BOOL) return elementwise(call);
    TRY(APPLY(call->pool, "logical_not", &call->in[0]));
    return call_return_first(call);
}

static gdbg_status *clip(struct call *call) {
    if (call->in[1].tensor) TRY(APPLY(call->pool, "maximum", &call->in[0], call->in[1]));
    if (call->in[2].tensor) TRY(APPLY(call->pool, "minimum", &call->in[0], call->in[2]));
    return call_return_first(call);
}

static gdbg_status *round_to_decimals(struct call *call) {
    struct operand *x = &call->in[0];
    enum dtype dtype = x->tensor->dtype;
    int64_t decimals = 0;
    TRY(operand_int(call->in[1], "decimals", &decimals));
    if (dtype_is_integer(dtype) && decimals >= 0) return call_return_first(call);
    SCOPED(operand) scale = {0};
    TRY(operand_from_double(pow(10, fabs((double)decimals)), &scale));
    TRY(APPLY(call->pool, decimals < 0 ? "divide" : "multiply", x, scale));
    TRY(APPLY(call->pool, "rint", x));
    TRY(APPLY(call->pool, decimals < 0 ? "multiply" : "divide", x, scale));
    TRY(operand_convert(x, dtype));
    return call_return_first(call);
}

static void replace_non_finite(void *restrict out, const union value_block *restrict in, size_t count) {
    for (size_t i = 0; i < count; i++) {
        double x = in[0].real[i];
        ((double *)out)[i] = in[isfinite(x) ? 0 : isnan(x) ? 1 : x > 0 ? 2 : 3].real[i];
    }
}

static gdbg_status *nan_to_num(struct call *call) {
    enum dtype dtype = call->in[0].tensor->dtype;
    if (lane_of(dtype) < LANE_REAL) return call_return_first(call);
    double defaults[] = {0, dtype_largest(dtype), -dtype_largest(dtype)};
    for (size_t i = 0; i < ARRAY_SIZE(defaults); i++) {
        if (!call->in[i + 1].tensor) TRY(operand_from_double(defaults[i], &call->in[i + 1]));
    }
    return elementwise(call);
}

#define NUMBER_LOOPS(name) \
    { name##_integer, name##_integer, name##_real, name##_complex }
#define ORDERED_LOOPS(name) \
    { name##_signed, name##_unsigned, name##_real }

const struct function arithmetic_functions[] = {
    {"add", "x y", elementwise, 0, NUMBER_LOOPS(add)},
    {"subtract", "x y", elementwise, COMPUTES_NUMBER, NUMBER_LOOPS(subtract)},
    {"multiply", "x y", elementwise, 0, NUMBER_LOOPS(multiply)},
    {"divide", "x y", elementwise, COMPUTES_FLOAT64, {[LANE_REAL] = divide_real, divide_complex}},
    {"floor_divide", "x y", elementwise, COMPUTES_NUMBER, ORDERED_LOOPS(floor_divide)},
    {"mod", "x y", elementwise, COMPUTES_NUMBER, ORDERED_LOOPS(mod)},
    {"power", "x y", power, COMPUTES_NUMBER, NUMBER_LOOPS(power)},
    {"bitwise_and", "x y", elementwise, 0, {and_bits, and_bits}},
    {"bitwise_or", "x y", elementwise, 0, {or_bits, or_bits}},
    {"bitwise_xor", "x y", elementwise, 0, {xor_bits, xor_bits}},
    {"invert", "x", invert, 0, {invert_bits, invert_bits}},
    {"left_shift", "x y", elementwise, COMPUTES_NUMBER, {shift_left, shift_left}},
    {"right_shift", "x y", elementwise, COMPUTES_NUMBER, {shift_right_signed, shift_right_unsigned}},
    {"maximum", "x y", elementwise, 0, ORDERED_LOOPS(maximum)},
    {"minimum", "x y", elementwise, 0, ORDERED_LOOPS(minimum)},
    {"clip", "a a_min? a_max?", clip},
    {"positive", "x", elementwise, 0, {same, same, same, same_complex}},
    {"negative", "x", elementwise, COMPUTES_NUMBER, NUMBER_LOOPS(negative)},
    {"abs", "x", elementwise, GIVES_REAL, {abs_signed, same, abs_real, abs_complex}},
    {"absolute", "x", elementwise, GIVES_REAL, {abs_signed, same, abs_real, abs_complex}},
    {"sign", "x", elementwise, 0, ORDERED_LOOPS(sign)},
    {"square", "x", elementwise, COMPUTES_NUMBER, NUMBER_LOOPS(square)},
    {"floor", "x", elementwise, 0, {same, same, floor_real}},
    {"ceil", "x", elementwise, 0, {same, same, ceil_real}},
    {"trunc", "x", elementwise, 0, {same, same, trunc_real}},
    {"round", "a decimals?", round_to_decimals},
    {"nan_to_num", "x nan? posinf? neginf?", nan_to_num, 0, {[LANE_REAL] = replace_non_finite}},
    {"real", "x", elementwise, GIVES_REAL, {same, same, same, same_complex}},
    {"imag", "x", elementwise, GIVES_REAL, {zero, zero, zero, imag_complex}},
    {"conj", "x", elementwise, 0, {same, same, same, conj_complex}},
    {0},
};
