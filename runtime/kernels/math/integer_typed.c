// Elementwise ops on integers: division, powers and bits.
#include "runtime/kernels/math/formulas.h"
#include "runtime/kernels/math/loops.h"

// Computes the op unless an element of the second input that it would use is `forbidden`.
static ALWAYS_INLINE gdbg_status *compute_unless(struct kernel_call *call, bool (*forbidden)(elem), gdbg_code code,
                                                 const char *problem) {
    const gdbg_tensor *operand = call->in[1];
    const elem *values = operand->data;
    for (size_t i = 0; call->in[0]->count && i < operand->count; i++) {
        if (!forbidden(values[i])) continue;
        struct shape at = shape_coordinates(&operand->shape, i);
        return status_new(code, "%s: %s%s is %lld", problem, kernel_input_name(call, 1), at.rank ? SHAPE_TEXT(&at) : "",
                          (long long)values[i]);
    }
    return elementwise_compute(call);
}

static bool is_zero(elem x) { return x == 0; }

static gdbg_status *division_compute(struct kernel_call *call) {
    return compute_unless(call, is_zero, GDBG_INVALID_ARGUMENT, "integer division by zero");
}

// TensorFlow has another code for the same mistake in these ops.
static gdbg_status *truncation_compute(struct kernel_call *call) {
    return compute_unless(call, is_zero, GDBG_INTERNAL, "integer division by zero");
}

#if ELEM_IS_SIGNED
static bool is_negative(elem x) { return x < 0; }

static gdbg_status *pow_compute(struct kernel_call *call) {
    return compute_unless(call, is_negative, GDBG_INVALID_ARGUMENT, "an integer cannot have a negative exponent");
}
#endif

// The parameter is the width of the node's own dtype, which widening would lose.
static gdbg_status *width_prepare(struct kernel_setup *setup) {
    struct elementwise_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->parameter = 8 * (double)dtype_size(attr_type(setup->node, "T"));
    return NULL;
}

// clang-format off
BINARY_LOOP(truncate_div)
BINARY_LOOP(truncate_mod)
BINARY_LOOP(floor_div)
BINARY_LOOP(floor_mod)
ROW_LOOP(bitwise_and, elem, x[i] & y[i])
ROW_LOOP(bitwise_or, elem, x[i] | y[i])
ROW_LOOP(bitwise_xor, elem, x[i] ^ y[i])
ROW_LOOP(invert, elem, ~x[i])
ROW_LOOP(left_shift, elem, left_shift(x[i], y[i], (elem)parameter))
ROW_LOOP(right_shift, elem, right_shift(x[i], y[i], (elem)parameter))
ROW_LOOP(population_count, uint8_t, population_count(x[i], (elem)parameter))
#if ELEM_IS_SIGNED
BINARY_LOOP(integer_pow)
ROW_LOOP(abs, elem, x[i] < 0 ? -x[i] : x[i])
ROW_LOOP(round, elem, x[i])
#endif

const struct kernel_def TYPED(integer_kernels)[] = {
    {"Div", ELEM_DTYPE, division_compute, ROW(truncate_div)},
    {"TruncateDiv", ELEM_DTYPE, truncation_compute, ROW(truncate_div)},
    {"FloorDiv", ELEM_DTYPE, division_compute, ROW(floor_div)},
    {"Mod", ELEM_DTYPE, division_compute, ROW(truncate_mod)},
    {"TruncateMod", ELEM_DTYPE, truncation_compute, ROW(truncate_mod)},
    {"FloorMod", ELEM_DTYPE, division_compute, ROW(floor_mod)},
    {ELEMENTWISE("BitwiseAnd", bitwise_and)},
    {ELEMENTWISE("BitwiseOr", bitwise_or)},
    {ELEMENTWISE("BitwiseXor", bitwise_xor)},
    {ELEMENTWISE("Invert", invert)},
    {ELEMENTWISE("LeftShift", left_shift), .prepare = width_prepare},
    {ELEMENTWISE("RightShift", right_shift), .prepare = width_prepare},
    {ELEMENTWISE("PopulationCount", population_count), .prepare = width_prepare},
#if ELEM_IS_SIGNED
    {"Pow", ELEM_DTYPE, pow_compute, ROW(integer_pow)},
    {ELEMENTWISE("Abs", abs)},
    {ELEMENTWISE("Round", round)},
#endif
    {0},
};
// clang-format on
