#include "runtime/elements/half.h"
#include "runtime/tensor/convert.h"
#include "runtime/tensor/stats.h"
#include "tests/support/tensors.h"

#include <math.h>

static void conversions_give_what_tensorflow_casts_to(void **state) {
    (void)state;
    static const char *const pairs[][2] = {
        {"float32[6]{1.9,-1.9,0.5,-0,255.5,70000}", "int32[6]{1,-1,0,0,255,70000}"},
        {"float32[6]{1.9,-1.9,0.5,-0,255.5,70000}", "int64[6]{1,-1,0,0,255,70000}"},
        {"float32[6]{1.9,-1.9,0.5,-0,255.5,70000}", "bool[6]{true,true,true,false,true,true}"},
        {"float32[6]{1.9,-1.9,0.5,-0,255.5,70000}", "float16[6]{1.9,-1.9,0.5,-0,255.5,inf}"},
        {"float32[6]{1.9,-1.9,0.5,-0,255.5,70000}", "bfloat16[6]{1.9,-1.9,0.5,-0,256,70144}"},
        {"float32[4]{nan,inf,-inf,3e9}", "int32[4]{-2147483648,-2147483648,-2147483648,-2147483648}"},
        {"float32[4]{nan,inf,-inf,3e9}",
         "int64[4]{-9223372036854775808,-9223372036854775808,-9223372036854775808,3000000000}"},
        {"float32[4]{nan,inf,-inf,3e9}", "bool[4]{true,true,true,true}"},
        {"float32[4]{nan,inf,-inf,3e9}", "float16[4]{nan,inf,-inf,inf}"},
        {"float32[4]{nan,inf,-inf,3e9}", "float8_e5m2[4]{nan,inf,-inf,inf}"},
        {"float32[4]{nan,inf,-inf,3e9}", "float8_e4m3fn[4]{nan,nan,nan,nan}"},
        {"float32[5]{0.001,0.3,447,460,500}", "float8_e5m2[5]{0.001,0.3,448,448,512}"},
        {"float32[5]{0.001,0.3,447,460,500}", "float8_e4m3fn[5]{0.002,0.3,448,448,nan}"},
        {"float64[4]{0.1,1e300,-1e-300,4294967295}", "float32[4]{0.1,inf,-0,4294967296}"},
        {"float64[4]{0.1,1e300,-1e-300,4294967295}", "complex64[4]{(0.1,0),(inf,0),(-0,0),(4294967296,0)}"},
        {"float64[3]{0.9,4294967295,1.8e19}", "uint64[3]{0,4294967295,18000000000000000000}"},
        {"int32[5]{-1,128,256,65537,16777217}", "int8[5]{-1,-128,0,1,1}"},
        {"int32[5]{-1,128,256,65537,16777217}", "uint8[5]{255,128,0,1,1}"},
        {"int32[5]{-1,128,256,65537,16777217}", "uint16[5]{65535,128,256,1,1}"},
        {"int32[5]{-1,128,256,65537,16777217}", "uint32[5]{4294967295,128,256,65537,16777217}"},
        {"int32[5]{-1,128,256,65537,16777217}", "uint64[5]{18446744073709551615,128,256,65537,16777217}"},
        {"int32[5]{-1,128,256,65537,16777217}", "float32[5]{-1,128,256,65537,16777216}"},
        {"int32[5]{-1,128,256,65537,16777217}", "float16[5]{-1,128,256,inf,inf}"},
        {"int32[5]{-1,128,256,65537,16777217}", "bool[5]{true}"},
        {"int64[3]{-1,4294967297,9007199254740993}", "int32[3]{-1,1,1}"},
        {"int64[3]{-1,4294967297,9007199254740993}", "float64[3]{-1,4294967297,9007199254740992}"},
        {"int64[3]{-1,4294967297,9007199254740993}", "bfloat16[3]{-1,4294967296,9000000000000000}"},
        {"uint64[2]{18446744073709551615,256}", "int64[2]{-1,256}"},
        {"uint64[2]{18446744073709551615,256}", "float32[2]{1.8446744e+19,256}"},
        {"uint64[2]{18446744073709551615,256}", "uint8[2]{255,0}"},
        {"uint64[2]{18446744073709551615,256}", "complex128[2]{(1.8446744073709552e+19,0),(256,0)}"},
        {"uint32[2]{4294967295,7}", "int64[2]{4294967295,7}"},
        {"uint32[2]{4294967295,7}", "float64[2]{4294967295,7}"},
        {"int8[2]{-128,127}", "uint64[2]{18446744073709551488,127}"},
        {"int8[2]{-128,127}", "complex64[2]{(-128,0),(127,0)}"},
        {"bool[2]{true,false}", "float16[2]{1,0}"},
        {"bool[2]{true,false}", "int64[2]{1,0}"},
        {"float16[3]{-2.5,65504,6e-08}", "int32[3]{-2,65504,0}"},
        {"float16[3]{-2.5,65504,6e-08}", "float64[3]{-2.5,65504,5.960464477539063e-08}"},
        {"float16[3]{-2.5,65504,6e-08}", "bfloat16[3]{-2.5,65536,5.96e-08}"},
        {"complex64[2]{(-1.5,2),(0,3)}", "float32[2]{-1.5,0}"},
        {"complex64[2]{(-1.5,2),(0,3)}", "int32[2]{-1,0}"},
        {"complex64[2]{(-1.5,2),(0,3)}", "complex128[2]{(-1.5,2),(0,3)}"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
        AUTO(gdbg_tensor) from = tensor_of(pairs[i][0]);
        AUTO(gdbg_tensor) want = tensor_of(pairs[i][1]);
        AUTO(gdbg_tensor) got = NULL;
        assert_ok(tensor_convert(from, want->dtype, &got));
        assert_ok(status_prefix(tensors_compare(got, want, 0), "%s to %s", pairs[i][0], pairs[i][1]));
    }
}

static bool holds_0_to_7(enum dtype dtype) {
    return dtype_bits(dtype) > 2 && dtype != DT_FLOAT4_E2M1FN && dtype != DT_FLOAT8_E8M0FNU;
}

static void small_integers_pass_between_any_two_dtypes(void **state) {
    (void)state;
    AUTO(gdbg_tensor) all_digits = tensor_of("int32[1100]{random(0,0,8)}");
    AUTO(gdbg_tensor) ones = tensor_of("int32[1100]{1}");
    for (enum dtype first = DT_FLOAT32; first < DT_COUNT; first++) {
        for (enum dtype second = DT_FLOAT32; second < DT_COUNT; second++) {
            if (!dtype_is_numeric(first) || !dtype_is_numeric(second) || first == DT_BOOL || second == DT_BOOL)
                continue;
            gdbg_tensor *digits = holds_0_to_7(first) && holds_0_to_7(second) ? all_digits : ones;
            gdbg_tensor *steps[3] = {0};
            assert_ok(tensor_convert(digits, first, &steps[0]));
            assert_ok(tensor_convert(steps[0], second, &steps[1]));
            assert_ok(tensor_convert(steps[1], DT_INT32, &steps[2]));
            assert_tensor_equal(steps[2], digits);
            assert_int_equal(tensor_int_at(steps[1], 1099), tensor_int_at(digits, 1099));
            for (size_t i = 0; i < ARRAY_SIZE(steps); i++) tensor_release(steps[i]);
        }
    }
}

static void strings_are_not_numbers(void **state) {
    (void)state;
    AUTO(gdbg_tensor) text = tensor_of("'1'");
    gdbg_tensor *number = NULL;
    assert_fails(tensor_convert(text, DT_INT32, &number), GDBG_INVALID_ARGUMENT, "string to int32");
}

struct narrow_format {
    enum dtype dtype;
    int fraction, bias;
    unsigned largest; // the code of the greatest finite value
};

static float value_of(const struct narrow_format *format, unsigned code) {
    unsigned exponent = code >> format->fraction, one = 1U << format->fraction;
    return ldexpf((float)(code % one + (exponent ? one : 0)), (int)MAX(exponent, 1) - format->bias - format->fraction);
}

static unsigned narrowed(const struct narrow_format *format, float value) {
    uint16_t code = 0;
    convert_elements(&code, format->dtype, &value, DT_FLOAT32, 1);
    return code;
}

static void check_code(const struct narrow_format *format, unsigned code) {
    unsigned sign = 1U << (8 * dtype_size(format->dtype) - 1);
    float value = value_of(format, code), widened = 0;
    convert_elements(&widened, DT_FLOAT32, &(uint16_t){(uint16_t)(code | sign)}, format->dtype, 1);
    assert_int_equal(float_bits(widened), float_bits(-value));
    assert_int_equal(narrowed(format, -value), code | sign);
    float halfway = value + (value_of(format, code + 1) - value) / 2;
    if (isinf(halfway)) return;
    assert_int_equal(narrowed(format, nextafterf(halfway, 0)), code);
    assert_int_equal(narrowed(format, halfway), code + code % 2);
    assert_int_equal(narrowed(format, nextafterf(halfway, INFINITY)), code + 1);
}

static void every_narrow_float_is_exact_and_ties_go_to_even(void **state) {
    (void)state;
    static const struct narrow_format formats[] = {
        {DT_FLOAT16, 10, 15, 0x7bff},
        {DT_BFLOAT16, 7, 127, 0x7f7f},
        {DT_FLOAT8_E5M2, 2, 15, 0x7b},
        {DT_FLOAT8_E4M3FN, 3, 7, 0x7e},
    };
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
        for (unsigned code = 0; code <= formats[i].largest; code++) check_code(&formats[i], code);
        // Only the lowest bit says that this is not an infinity.
        uint16_t nan_code = (uint16_t)narrowed(&formats[i], float_from_bits(0x7f800001));
        float back = 0;
        convert_elements(&back, DT_FLOAT32, &nan_code, formats[i].dtype, 1);
        assert_true(isnan(back));
    }
}

static void every_finite_code_of_a_byte_float_comes_back(void **state) {
    (void)state;
    static const struct {
        enum dtype dtype;
        int finite_codes;
    } formats[] = {
        {DT_FLOAT8_E4M3FNUZ, 255}, {DT_FLOAT8_E5M2FNUZ, 255}, {DT_FLOAT8_E8M0FNU, 255}, {DT_FLOAT4_E2M1FN, 16}};
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
        int finite_codes = 0;
        double largest = 0;
        for (unsigned code = 0; code < 1U << dtype_bits(formats[i].dtype); code++) {
            AUTO(gdbg_tensor) tensor = NULL;
            assert_ok(tensor_from(formats[i].dtype, SCALAR_SHAPE, &(uint8_t){(uint8_t)code}, &tensor));
            double value = tensor_double_at(tensor, 0);
            assert_int_equal(tensor_is_finite(NULL, tensor), !isnan(value));
            assert_int_equal(narrowed(&(struct narrow_format){formats[i].dtype}, (float)value), code);
            finite_codes += !isnan(value);
            largest = fmax(largest, value);
        }
        assert_int_equal(finite_codes, formats[i].finite_codes);
        assert_true(largest == dtype_largest(formats[i].dtype));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(conversions_give_what_tensorflow_casts_to),
        cmocka_unit_test(small_integers_pass_between_any_two_dtypes),
        cmocka_unit_test(strings_are_not_numbers),
        cmocka_unit_test(every_narrow_float_is_exact_and_ties_go_to_even),
        cmocka_unit_test(every_finite_code_of_a_byte_float_comes_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
