// The op cases are worth only as much as this comparison.
#include "tests/support/tensors.h"

static bool matches(const char *got, const char *want, double tolerance) {
    AUTO(gdbg_tensor) tensor = tensor_of(got);
    return status_ok(scan_and_compare(&SCANNER_OF(want), tensor, tolerance));
}

static void every_kind_of_difference_is_noticed(void **state) {
    (void)state;
    static const char *const pairs[][2] = {
        {"1", "int64{1}"},
        {"1", "[1]"},
        {"[1,2]", "[1,3]"},
        {"'a'", "'a%00'"},
        {"nan", "1.0"},
        {"1.0", "nan"},
        {"inf", "-inf"},
        {"3e38", "inf"},
        {"1.0001", "1.0"},
        {"2e-20", "1e-20"},
        {"complex64{(1,2)}", "complex64{(1,3)}"},
        {"int64{9007199254740993}", "int64{9007199254740992}"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) assert_false(matches(pairs[i][0], pairs[i][1], USUAL_TOLERANCE));
}

static void rounding_errors_pass_unless_the_tolerance_is_zero(void **state) {
    (void)state;
    assert_true(matches("[1.000001,1e-7,-0.0,-nan]", "[1.0,0,0,nan]", USUAL_TOLERANCE));
    assert_false(matches("1.000001", "1.0", 0));
    assert_false(matches("-0.0", "0.0", 0));
}

static void sums_notice_one_wrong_element(void **state) {
    (void)state;
    static const char sums[] = "float32[40,50]{sums -7.32469770126045,16.2812823113054}";
    AUTO(gdbg_tensor) tensor = tensor_of("float32[40,50]{random}");
    assert_ok(scan_and_compare(&SCANNER_OF(sums), tensor, USUAL_TOLERANCE));
    ((float *)tensor->data)[1234] += 0.01F;
    assert_fails(scan_and_compare(&SCANNER_OF(sums), tensor, USUAL_TOLERANCE), GDBG_INVALID_ARGUMENT, "weighted sum");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_difference_is_noticed),
        cmocka_unit_test(rounding_errors_pass_unless_the_tolerance_is_zero),
        cmocka_unit_test(sums_notice_one_wrong_element),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
