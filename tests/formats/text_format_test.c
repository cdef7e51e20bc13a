// The text format, and the TensorProtos that it is the easiest way to write.
#include "proto/tensor.pb-c.h"
#include "proto/text_format.h"
#include "runtime/codecs/tensor_proto.h"
#include "tests/formats/files.h"

static gdbg_status *encode(const ProtobufCMessageDescriptor *descriptor, const char *text, struct text *out) {
    return text_format_encode(descriptor, &(struct mapped_file){bytes_of(text)}, out);
}

static gdbg_status *decode(const char *text, gdbg_tensor **out) {
    SCOPED(text) encoded = {0};
    TRY(encode(&pb__tensor_proto__descriptor, text, &encoded));
    return tensor_proto_decode(text_bytes(&encoded), out);
}

#define assert_decodes(text, want)         \
    do {                                   \
        AUTO(gdbg_tensor) decoded = NULL;  \
        assert_ok(decode(text, &decoded)); \
        assert_tensor_is(decoded, want);   \
    } while (0)
#define assert_refused(text, code, words) assert_fails(decode(text, &(gdbg_tensor *){NULL}), code, words)
#define assert_misspelt(text, words) assert_refused(text, GDBG_INVALID_ARGUMENT, words)
#define VECTOR(dtype, size) "dtype: " #dtype " tensor_shape { dim { size: " #size " } } "

static void every_spelling_means_the_same(void **state) {
    (void)state;
    static const char *const spellings[] = {
        VECTOR(DT_INT32, 2) "int_val: 8 int_val: -16",
        "\xef\xbb\xbf# a } comment\r\ndtype: 3;\r\n\ttensor_shape: < dim: [<size: 0x2>] >, int_val: [010, - 0x10] #",
        VECTOR(DT_INT32, 2) "tensor_content: '\\b\\0\\x00' \"\\000\\xf0\\377\" '' '\\XFF\\377'",
        VECTOR(
            DT_INT32,
            2) "version_number { a: [1, -inf] b: 'x' '}' c [{}, <>] [an.extension]: E } int_val: [] int_val: [8,-16]",
    };
    for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) assert_decodes(spellings[i], "int32[2]{8,-16}");
}

static void scalars_are_read_exactly(void **state) {
    (void)state;
    assert_decodes(VECTOR(DT_FLOAT, 7) "float_val: [1e-3f, .5, 2., -0, -Infinity, inf, NaN]",
                   "float32[7]{1e-3,0.5,2,-0.0,-inf,inf,nan}");
    assert_decodes(VECTOR(DT_BOOL, 4) "bool_val: [t, False, 1, false]", "bool[4]{true,false,true,false}");
    assert_decodes("dtype: DT_INT64 int64_val: -9223372036854775808", "int64{-9223372036854775808}");
    assert_decodes("dtype: DT_UINT64 uint64_val: 18446744073709551615", "uint64{18446744073709551615}");
    assert_decodes("dtype: DT_STRING string_val: '\\u00e9\\ud83d\\ude00\\n\\''", "string{'%c3%a9%f0%9f%98%80%0a%27'}");
}

static void mistakes_are_located(void **state) {
    (void)state;
    assert_misspelt("dtype: DT_FLOAT\n  float_val: 1x", "line 2, column 14: 1x is not a value that 'float_val'");
    assert_misspelt("dtype: DT_FLAOT", "line 1, column 8: DT_FLAOT");
    assert_misspelt("int_val: 2147483648", "2147483648 is not");
    assert_misspelt("uint32_val: -1", "-1 is not");
    assert_misspelt("dtype DT_FLOAT", "column 7: expected ':', not 'DT_FLOAT'");
    assert_misspelt("\ntensor_shape {\n dim {}", "line 2, column 14: the text ends before this '{' is closed");
    assert_misspelt("tensor_shape { >", "expected the name of a field, not '>'");
    assert_misspelt("tensor_shape { dim { size: 1 size: 2 } }", "column 30: 'size' is given twice");
    assert_misspelt("string_val: 'abc\n'", "line 1, column 13: a string does not end");
    assert_misspelt("string_val: 'a\\q'", "column 15: a string has a bad escape");
    assert_misspelt("string_val: '\\400'", "bad escape");
    assert_misspelt("int_val: [1 2]", "expected ',' or ']', not '2'");
    assert_misspelt("int_val:", "but the text ends");
}

static void nesting_is_limited(void **state) {
    (void)state;
    SCOPED(text) text = {0};
    text_add(&text, "version_number {");
    for (int i = 0; i < 100000; i++) text_add(&text, "a{");
    assert_misspelt(text_string(&text), "nested more than");
}

static void a_short_list_repeats_its_last_value(void **state) {
    (void)state;
    assert_decodes(VECTOR(DT_INT8, 3) "int_val: [1, -2]", "int8[3]{1,-2,-2}");
    assert_decodes(VECTOR(DT_DOUBLE, 2), "float64[2]{0,0}");
    assert_decodes(VECTOR(DT_STRING, 2) "string_val: 'a'", "string[2]{'a','a'}");
    assert_decodes(VECTOR(DT_HALF, 2) "half_val: [15360, 49152, 0]", "float16[2]{1,-2}");
    assert_decodes(VECTOR(DT_COMPLEX64, 2) "scomplex_val: [1, 2]", "complex64[2]{(1,2),(1,2)}");
}

static void content_is_checked_and_normalised(void **state) {
    (void)state;
    assert_decodes(VECTOR(DT_STRING, 2) "tensor_content: '\\2\\1abc'", "string[2]{'ab','c'}");
    AUTO(gdbg_tensor) flags = NULL;
    assert_ok(decode(VECTOR(DT_BOOL, 2) "tensor_content: '\\377\\0'", &flags));
    assert_memory_equal(flags->data, "\1\0", 2);
    assert_misspelt(VECTOR(DT_STRING, 2) "tensor_content: '\\2\\2abc'", "5 bytes of content");
    assert_misspelt(VECTOR(DT_FLOAT, 2) "tensor_content: 'abcd'", "float32 tensor of shape [2]");
    assert_misspelt(VECTOR(DT_FLOAT, -1), "unknown shape");
    assert_misspelt(VECTOR(DT_FLOAT, 0x7fffffffffffffff), "impossible shape");
    assert_misspelt(VECTOR(77, 1), "unknown dtype 77");
    assert_refused(VECTOR(DT_VARIANT, 1), GDBG_UNIMPLEMENTED, "variant");
}

static void every_dtype_survives_both_encodings(void **state) {
    (void)state;
    void (*const encoders[])(const gdbg_tensor *, struct text *) = {tensor_proto_encode, tensor_proto_encode_list};
    for (enum dtype dtype = 0; dtype < DT_COUNT; dtype++) {
        if (!dtype_is_numeric(dtype)) continue;
        AUTO(gdbg_tensor) tensor = NULL;
        assert_ok(tensor_new(dtype, SHAPE(2, 3), &tensor));
        for (size_t i = 0; i < tensor_size(tensor); i++) ((uint8_t *)tensor->data)[i] = (uint8_t)(i * 101);
        tensor_normalize_bools(tensor);
        for (size_t i = 0; i < ARRAY_SIZE(encoders); i++) {
            SCOPED(text) encoded = {0};
            AUTO(gdbg_tensor) decoded = NULL;
            encoders[i](tensor, &encoded);
            assert_ok(tensor_proto_decode(text_bytes(&encoded), &decoded));
            assert_true(decoded->dtype == dtype && shape_equal(&decoded->shape, &tensor->shape));
            assert_memory_equal(decoded->data, tensor->data, tensor_size(tensor));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_means_the_same),
        cmocka_unit_test(scalars_are_read_exactly),
        cmocka_unit_test(mistakes_are_located),
        cmocka_unit_test(nesting_is_limited),
        cmocka_unit_test(a_short_list_repeats_its_last_value),
        cmocka_unit_test(content_is_checked_and_normalised),
        cmocka_unit_test(every_dtype_survives_both_encodings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
