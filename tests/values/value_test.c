#include "runtime/tensor/convert.h"
#include "tests/values/example.h"

static void check_all(const struct example *examples, size_t count) {
    for (size_t i = 0; i < count; i++) check_example(examples[i].text, &examples[i]);
}

static void literals_take_the_targets_dtype(void **state) {
    (void)state;
    static const struct example examples[] = {
        {"0.5", DT_FLOAT16, ANY_SHAPE, "float16{0.5}"},
        {" [[1, 2], [3, 4],] ", DT_FLOAT32, ANY_SHAPE, "float32[2,2]{1,2,3,4}"},
        {"[1. -inf nan]", DT_FLOAT64, ANY_SHAPE, "float64[3]{1,-inf,nan}"},
        {"[9007199254740993,-9223372036854775808]", DT_INT64, ANY_SHAPE,
         "int64[2]{9007199254740993,-9223372036854775808}"},
        {"18446744073709551615", DT_UINT64, ANY_SHAPE, "uint64{18446744073709551615}"},
        {"[True,false,1]", DT_BOOL, ANY_SHAPE, "[true,false,true]"},
        {"[1+2j,-3j,4]", DT_COMPLEX64, ANY_SHAPE, "complex64[3]{(1,2),(0,-3),4}"},
        {"[[],[]]", DT_INT32, ANY_SHAPE, "int32[2,0]{}"},
        {"[\"a,b\",'\\x00\\n']", DT_STRING, ANY_SHAPE, "string[2]{'a,b','%00%0a'}"},
        {"12 monkeys", DT_STRING, ANY_SHAPE, "'12 monkeys'"},
        {"word", DT_STRING, {1, {-1}}, "string[1]{'word'}"},
        {"\"data.csv\"", DT_STRING, ANY_SHAPE, "'data.csv'"},
        {"[1,2]", DT_INVALID, ANY_SHAPE, "int32[2]{1,2}"},
        {"[1,2.5]", DT_INVALID, ANY_SHAPE, "float32[2]{1,2.5}"},
    };
    check_all(examples, ARRAY_SIZE(examples));
}

static void bad_literals_are_explained(void **state) {
    (void)state;
    static const struct example examples[] = {
        {"[[1,2],[3]]", DT_INT32, ANY_SHAPE, "! has length 1, but an earlier one has 2"},
        {"[1,[2]]", DT_INT32, ANY_SHAPE, "! nested unevenly"},
        {"[1,2", DT_INT32, ANY_SHAPE, "! the value for x: expected a comma or ] at the end"},
        {"[1-2]", DT_INT32, ANY_SHAPE, "! expected a comma or ] at column 3"},
        {"1,2", DT_INT32, ANY_SHAPE, "! needs brackets"},
        {"[[[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]]", DT_INT32, ANY_SHAPE, "! at most 16 deep"},
        {"\"open", DT_STRING, ANY_SHAPE, "! no closing \""},
        {"radnom", DT_FLOAT32, ANY_SHAPE, "! \"radnom\" is not a number"},
        {"\"1\"", DT_FLOAT32, ANY_SHAPE, "! float32 cannot hold the string"},
    };
    check_all(examples, ARRAY_SIZE(examples));
}

static void a_cast_never_changes_an_integer(void **state) {
    (void)state;
    static const struct example examples[] = {
        {"2.0", DT_INT32, ANY_SHAPE, "int32{2}"},
        {"2.5", DT_INT32, ANY_SHAPE, "! int32 cannot hold 2.5"},
        {"nan", DT_INT64, ANY_SHAPE, "! int64 cannot hold nan"},
        {"256", DT_UINT8, ANY_SHAPE, "! uint8 cannot hold the integer 256"},
        {"-1", DT_UINT64, ANY_SHAPE, "! the integer -1"},
        {"9223372036854775808", DT_INT64, ANY_SHAPE, "! the integer 9223372036854775808"},
        {"9007199254740993", DT_FLOAT64, ANY_SHAPE, "! give it as a float"},
        {"2", DT_BOOL, ANY_SHAPE, "! bool cannot hold"},
        {"1+1j", DT_FLOAT32, ANY_SHAPE, "! cannot hold 1+1j"},
    };
    check_all(examples, ARRAY_SIZE(examples));
}

// The largest finite numbers are 65504 in float16, 57344 in float8_e5m2, 448 in float8_e4m3fn, and 3.39e38 in bfloat16.
static void a_finite_number_never_becomes_infinite(void **state) {
    (void)state;
    static const struct example examples[] = {
        {"[65519.0,inf,-inf,nan,1e-30]", DT_FLOAT16, ANY_SHAPE, "float16[5]{65504,inf,-inf,nan,0}"},
        {"65520.0", DT_FLOAT16, ANY_SHAPE, "! float16 cannot hold 65520, which is too large"},
        {"70000", DT_FLOAT16, ANY_SHAPE, "! float16 cannot hold the integer 70000, which is too large"},
        {"[1,-1e39]", DT_FLOAT32, ANY_SHAPE, "! float32 cannot hold -1e+39"},
        {"1e39", DT_INVALID, ANY_SHAPE, "! float32 cannot hold 1e+39"},
        {"3.4e38", DT_BFLOAT16, ANY_SHAPE, "! bfloat16 cannot hold 3.4e+38"},
        {"7.0", DT_FLOAT4_E2M1FN, ANY_SHAPE, "! float4_e2m1fn cannot hold 7, which is too large"},
        {"nan", DT_FLOAT4_E2M1FN, ANY_SHAPE, "! float4_e2m1fn cannot hold nan"},
        {"2", DT_INT2, ANY_SHAPE, "! int2 cannot hold the integer 2"},
        {"7e4", DT_FLOAT8_E5M2, ANY_SHAPE, "! float8_e5m2 cannot hold 70000"},
        {"500.0", DT_FLOAT8_E4M3FN, ANY_SHAPE, "! float8_e4m3fn cannot hold 500"},
        {"1e39", DT_COMPLEX64, ANY_SHAPE, "! complex64 cannot hold 1e+39"},
        {"inf+1e39j", DT_COMPLEX64, ANY_SHAPE, "! complex64 cannot hold inf+1e+39j"},
        {"1e999", DT_FLOAT64, ANY_SHAPE, "! too large for any dtype"},
        {"1+1e999j", DT_COMPLEX128, ANY_SHAPE, "! too large for any dtype"},
    };
    check_all(examples, ARRAY_SIZE(examples));
}

// Each has two pixels: the greys 255 and 4095, and the RGBA colours (1, 256, 1000, 65535) and (2, 3, 4, 300).
static void a_16_bit_picture_keeps_its_values(void **state) {
    (void)state;
    static const char grey[] = "tests/values/grey16.png", colours[] = "tests/values/colours16.png";
    static const struct example examples[] = {
        {grey, DT_FLOAT32, {1, {2}}, "float32[2]{255,4095}"},
        {grey, DT_INT16, {3, {1, 2, 3}}, "int16[1,2,3]{255,255,255,4095,4095,4095}"},
        {grey, DT_INT32, {3, {1, 2, 4}}, "int32[1,2,4]{255,255,255,65535,4095,4095,4095,65535}"},
        {colours, DT_INVALID, ANY_SHAPE, "uint16[1,1,2,4]{1,256,1000,65535,2,3,4,300}"},
        {colours, DT_FLOAT32, {4, {1, 3, 1, 2}}, "float32[1,3,1,2]{1,2,256,3,1000,4}"},
        {grey, DT_UINT8, ANY_SHAPE, "! grey16.png: the picture has 16-bit values that uint8 cannot hold"},
        {grey, DT_FLOAT16, ANY_SHAPE, "! 16-bit values that float16 cannot hold"},
        {colours, DT_INT16, ANY_SHAPE, "! 16-bit values that int16 cannot hold"},
    };
    check_all(examples, ARRAY_SIZE(examples));
}

static void fillers_take_a_shape_or_the_targets(void **state) {
    (void)state;
    static const struct example examples[] = {
        {"ones", DT_INT32, {2, {-1, 3}}, "int32[1,3]{1}"},
        {"zeros[2, 1]", DT_FLOAT32, ANY_SHAPE, "float32[2,1]{0}"},
        {"ones[]", DT_COMPLEX64, ANY_SHAPE, "complex64{1}"},
        {"zeros", DT_STRING, {0}, "''"},
        {"random", DT_FLOAT32, ANY_SHAPE, "! as in random[1,10]"},
        {"random[-1,2]", DT_FLOAT32, ANY_SHAPE, "! [-1,2] is not a shape"},
    };
    check_all(examples, ARRAY_SIZE(examples));
}

// colours.png is a row of red, green and blue over a row of the greys 10, 20 and 30. grey.jpg is all 100.
static void pictures_are_arranged_to_fit(void **state) {
    (void)state;
    static const struct example examples[] = {
        {"tests/values/colours.png",
         DT_UINT8,
         {4, {-1, -1, -1, 3}},
         "uint8[1,2,3,3]{255,0,0,0,255,0,0,0,255,10,10,10,20,20,20,30,30,30}"},
        {"tests/values/colours.png",
         DT_UINT8,
         {4, {-1, 3, 2, 3}},
         "uint8[1,3,2,3]{255,0,0,10,20,30,0,255,0,10,20,30,0,0,255,10,20,30}"},
        {"tests/values/colours.png", DT_FLOAT32, {2, {-1, 6}}, "float32[1,6]{76,149,29,10,20,30}"},
        {"tests/values/grey.jpg", DT_FLOAT32, {3, {2, 3, 3}}, "float32[2,3,3]{100}"},
        {"tests/values/grey.jpg", DT_FLOAT32, {3, {-1, 2, 3}}, "float32[1,2,3]{100}"},
        {"tests/values/grey.jpg", DT_FLOAT32, ANY_SHAPE, "float32[1,2,3,1]{100}"},
        {"tests/values/grey.jpg",
         DT_FLOAT32,
         {4, {1, 224, 224, 3}},
         "! 2 pixels high and 3 wide does not fit shape [1,224,224,3]"},
    };
    check_all(examples, ARRAY_SIZE(examples));
}

static gdbg_tensor *parsed(const char *text, const char *name, enum dtype dtype, uint64_t seed) {
    gdbg_tensor *tensor = NULL;
    assert_ok(value_parse(text, &(struct value_target){name, dtype, ANY_SHAPE, seed}, &tensor));
    return tensor;
}

static void a_string_tensor_gets_a_pictures_bytes(void **state) {
    (void)state;
    AUTO(gdbg_tensor) tensor = parsed("tests/values/colours.png", "x", DT_STRING, 0);
    assert_true(bytes_start_with(*(struct bytes *)tensor->data, bytes_of("\x89PNG")));
}

static void random_values_depend_on_the_seed_and_the_name(void **state) {
    (void)state;
    AUTO(gdbg_tensor) first = parsed("random[9]", "x", DT_FLOAT32, 1);
    AUTO(gdbg_tensor) again = parsed("random[9]", "x", DT_FLOAT32, 1);
    AUTO(gdbg_tensor) renamed = parsed("random[9]", "y", DT_FLOAT32, 1);
    AUTO(gdbg_tensor) reseeded = parsed("random[9]", "x", DT_FLOAT32, 2);
    assert_tensor_equal(first, again);
    assert_memory_not_equal(first->data, renamed->data, tensor_size(first));
    assert_memory_not_equal(first->data, reseeded->data, tensor_size(first));
}

static void random_floats_stay_below_one_and_integers_are_bits(void **state) {
    (void)state;
    static const enum dtype dtypes[] = {DT_FLOAT32, DT_FLOAT64, DT_FLOAT16, DT_BFLOAT16, DT_INT64, DT_BOOL};
    for (size_t i = 0; i < ARRAY_SIZE(dtypes); i++) {
        AUTO(gdbg_tensor) tensor = parsed("random[10000]", "x", dtypes[i], 0);
        double sum = 0;
        for (size_t j = 0; j < tensor->count; j++) {
            double value = tensor_double_at(tensor, j);
            assert_true(dtype_is_float(dtypes[i]) ? value >= 0 && value < 1 : value == 0 || value == 1);
            sum += value;
        }
        assert_in_range((uint64_t)sum, 4750, 5250);
    }
}

static void a_failed_cast_names_the_element(void **state) {
    (void)state;
    AUTO(gdbg_tensor) tensor = tensor_of("int64[2,2]{1,2,300,4}");
    AUTO(gdbg_tensor) cast = NULL;
    assert_fails(value_cast(tensor, DT_INT8, &cast), GDBG_INVALID_ARGUMENT, "element [1,0]: int8 cannot hold");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(literals_take_the_targets_dtype),
        cmocka_unit_test(bad_literals_are_explained),
        cmocka_unit_test(a_cast_never_changes_an_integer),
        cmocka_unit_test(a_finite_number_never_becomes_infinite),
        cmocka_unit_test(a_16_bit_picture_keeps_its_values),
        cmocka_unit_test(fillers_take_a_shape_or_the_targets),
        cmocka_unit_test(pictures_are_arranged_to_fit),
        cmocka_unit_test(a_string_tensor_gets_a_pictures_bytes),
        cmocka_unit_test(random_values_depend_on_the_seed_and_the_name),
        cmocka_unit_test(random_floats_stay_below_one_and_integers_are_bits),
        cmocka_unit_test(a_failed_cast_names_the_element),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
