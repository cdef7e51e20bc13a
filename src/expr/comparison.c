// Functions that compare, test and choose.
#include "src/expr/elementwise.h"

#include <complex.h>
#include <math.h>

// NOLINTBEGIN(bugprone-macro-parentheses): `sign` is an operator
#define COMPARISON(name, sign)                        \
    BINARY(name##_signed, bool, int64_t, x sign y)    \
    BINARY(name##_unsigned, bool, uint64_t, x sign y) \
    BINARY(name##_real, bool, double, x sign y)       \
    BINARY(name##_string, bool, struct bytes, bytes_compare(x, y) sign 0)
// NOLINTEND(bugprone-macro-parentheses)
#define COMPARISON_LOOPS(name, for_complex) \
    { name##_signed, name##_unsigned, name##_real, for_complex, name##_string }

// clang-format off
COMPARISON(equal, ==)
COMPARISON(not_equal, !=)
COMPARISON(less, <)
COMPARISON(less_equal, <=)
COMPARISON(greater, >)
COMPARISON(greater_equal, >=)
BINARY(equal_complex, bool, double complex, x == y)
BINARY(not_equal_complex, bool, double complex, x != y)

BINARY(logical_and, bool, int64_t, x & y)
BINARY(logical_or, bool, int64_t, x | y)
UNARY(logical_not, bool, int64_t, !x)

UNARY(never, bool, int64_t, ((void)x, false))
UNARY(always, bool, int64_t, ((void)x, true))
UNARY(isnan_real, bool, double, isnan(x))
UNARY(isinf_real, bool, double, fabs(x) == INFINITY)
UNARY(isposinf_real, bool, double, x == INFINITY)
UNARY(isneginf_real, bool, double, x == -INFINITY)
UNARY(isfinite_real, bool, double, isfinite(x))
UNARY(isnan_complex, bool, double complex, isnan(creal(x)) || isnan(cimag(x)))
UNARY(isinf_complex, bool, double complex, isinf(creal(x)) || isinf(cimag(x)))
UNARY(isfinite_complex, bool, double complex, isfinite(creal(x)) && isfinite(cimag(x)))

BINARY(starts_with, bool, struct bytes, bytes_start_with(x, y))
BINARY(ends_with, bool, struct bytes,
       !y.size || (x.size >= y.size && memcmp(x.data + x.size - y.size, y.data, y.size) == 0))
// clang-format on

enum { CLOSE_A, CLOSE_B, CLOSE_RELATIVE, CLOSE_ABSOLUTE, CLOSE_EQUAL_NAN };

static void isclose_real(void *restrict out, const union value_block *restrict in, size_t count) {
    for (size_t i = 0; i < count; i++) {
        double a = in[CLOSE_A].real[i], b = in[CLOSE_B].real[i];
        double tolerance = in[CLOSE_ABSOLUTE].real[i] + in[CLOSE_RELATIVE].real[i] * fabs(b);
        ((bool *)out)[i] = a == b || (isfinite(b) && fabs(a - b) <= tolerance) ||
                           (in[CLOSE_EQUAL_NAN].real[i] != 0 && isnan(a) && isnan(b));
    }
}

static void isclose_complex(void *restrict out, const union value_block *restrict in, size_t count) {
    for (size_t i = 0; i < count; i++) {
        double complex a = in[CLOSE_A].pair[i], b = in[CLOSE_B].pair[i];
        double tolerance = creal(in[CLOSE_ABSOLUTE].pair[i]) + creal(in[CLOSE_RELATIVE].pair[i]) * cabs(b);
        ((bool *)out)[i] = a == b || (isfinite(cabs(b)) && cabs(a - b) <= tolerance) ||
                           (in[CLOSE_EQUAL_NAN].pair[i] != 0 && isnan(cabs(a)) && isnan(cabs(b)));
    }
}

static gdbg_status *isclose(struct call *call) {
    static const double defaults[] = {[CLOSE_RELATIVE] = 1e-5, [CLOSE_ABSOLUTE] = 1e-8, [CLOSE_EQUAL_NAN] = 0};
    for (size_t i = CLOSE_RELATIVE; i < ARRAY_SIZE(defaults); i++) {
        if (!call->in[i].tensor) TRY(operand_from_double(defaults[i], &call->in[i]));
    }
    return elementwise(call);
}

static gdbg_status *allclose(struct call *call) {
    TRY(isclose(call));
    return APPLY(call->pool, "all", &call->out);
}

gdbg_status *operand_any(struct operand operand, bool *any) {
    SCOPED(operand) truth = operand_share(operand);
    TRY(operand_to_truth(&truth));
    *any = memchr(truth.tensor->data, true, truth.tensor->count) != NULL;
    return NULL;
}

gdbg_status *operands_equal(struct thread_pool *pool, struct operand a, struct operand b, bool *equal) {
    *equal = shape_equal(&a.tensor->shape, &b.tensor->shape);
    if (!*equal || a.tensor->count == 0) return NULL;
    SCOPED(operand) matches = operand_share(a);
    TRY(APPLY(pool, "equal", &matches, b));
    *equal = !memchr(matches.tensor->data, false, matches.tensor->count);
    return NULL;
}

static gdbg_status *array_equal(struct call *call) {
    bool equal = false;
    TRY(operands_equal(call->pool, call->in[0], call->in[1], &equal));
    return operand_from_bool(equal, &call->out);
}

static void select_narrow(void *restrict out, const union value_block *restrict in, size_t count) {
    for (size_t i = 0; i < count; i++) ((int64_t *)out)[i] = in[0].truth[i] ? in[1].integer[i] : in[2].integer[i];
}

static void select_wide(void *restrict out, const union value_block *restrict in, size_t count) {
    for (size_t i = 0; i < count; i++) ((struct bytes *)out)[i] = in[in[0].truth[i] ? 1 : 2].string[i];
}

static gdbg_status *where(struct call *call) {
    if (call->in[1].tensor && call->in[2].tensor) return elementwise(call);
    if (call->in[1].tensor || call->in[2].tensor) return INVALID("where takes a condition alone, or with both x and y");
    call->out = operand_share(call->in[0]);
    return APPLY(call->pool, "nonzero", &call->out);
}

const struct function comparison_functions[] = {
    {"equal", "x y", elementwise, GIVES_BOOL, COMPARISON_LOOPS(equal, equal_complex)},
    {"not_equal", "x y", elementwise, GIVES_BOOL, COMPARISON_LOOPS(not_equal, not_equal_complex)},
    {"less", "x y", elementwise, GIVES_BOOL, COMPARISON_LOOPS(less, NULL)},
    {"less_equal", "x y", elementwise, GIVES_BOOL, COMPARISON_LOOPS(less_equal, NULL)},
    {"greater", "x y", elementwise, GIVES_BOOL, COMPARISON_LOOPS(greater, NULL)},
    {"greater_equal", "x y", elementwise, GIVES_BOOL, COMPARISON_LOOPS(greater_equal, NULL)},
    {"logical_and", "x y", elementwise, TAKES_TRUTHS | GIVES_BOOL, {logical_and}},
    {"logical_or", "x y", elementwise, TAKES_TRUTHS | GIVES_BOOL, {logical_or}},
    {"logical_xor", "x y", elementwise, TAKES_TRUTHS | GIVES_BOOL, {not_equal_signed}},
    {"logical_not", "x", elementwise, TAKES_TRUTHS | GIVES_BOOL, {logical_not}},
    {"isnan", "x", elementwise, GIVES_BOOL, {never, never, isnan_real, isnan_complex}},
    {"isinf", "x", elementwise, GIVES_BOOL, {never, never, isinf_real, isinf_complex}},
    {"isposinf", "x", elementwise, GIVES_BOOL, {never, never, isposinf_real}},
    {"isneginf", "x", elementwise, GIVES_BOOL, {never, never, isneginf_real}},
    {"isfinite", "x", elementwise, GIVES_BOOL, {always, always, isfinite_real, isfinite_complex}},
    {"isclose",
     "a b rtol? atol? equal_nan?",
     isclose,
     COMPUTES_FLOAT64 | GIVES_BOOL,
     {[LANE_REAL] = isclose_real, isclose_complex}},
    {"allclose",
     "a b rtol? atol? equal_nan?",
     allclose,
     COMPUTES_FLOAT64 | GIVES_BOOL,
     {[LANE_REAL] = isclose_real, isclose_complex}},
    {"array_equal", "a b", array_equal},
    {"startswith", "x prefix", elementwise, GIVES_BOOL, {[LANE_STRING] = starts_with}},
    {"endswith", "x suffix", elementwise, GIVES_BOOL, {[LANE_STRING] = ends_with}},
    {"where",
     "condition x? y?",
     where,
     SELECTS,
     {select_narrow, select_narrow, select_narrow, select_wide, select_wide}},
    {0},
};
