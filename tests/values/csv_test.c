#include "base/file.h"
#include "tests/values/example.h"

static void check_contents(struct bytes contents, const struct example *example) {
    const char *path = scratch_path("table.csv");
    assert_ok(file_write(path, contents));
    check_example(path, example);
}

static void check_all(const struct example *examples, size_t count) {
    for (size_t i = 0; i < count; i++) check_contents(bytes_of(examples[i].text), &examples[i]);
}

static void every_dialect_gives_the_same_table(void **state) {
    (void)state;
    static const char *const files[] = {
        "1.5,-2\n1234.25,4\n",
        "1.5, -2,\r\n\r\n1234.25, 4,\r\n,,\r\n",
        "1.5\t-2\r1234.25\t4",
        "  1.5   -2\n 1234.25  4\n",
        "1,5 -2\n1234,25 4\n",
        "1,5;-2\n1.234,25;4\n",
        "1,5;\u22122\n1\u202f234,25;4\n",
        "\"1,5\",\"-2\"\n\"1234,25\",\"4\"\n",
        "1.5,-2\n\"1,234.25\",4\n",
        "\ufeff1.5,-2\n1234.25,4\n",
        "sep=|\n1.5|-2\n1234.25|4\n",
        "Export of 3 May 2024\n\n\"width, in\ncm\",x2\n1.5,-2\n# a note\n1234.25,4\n",
        ",a,b\n0,1.5,-2\n1,1234.25,4\n",
        ",0,1\n0,1.5,-2\n1,1234.25,4\n",
        ",1.5,-2\n,1234.25,4\n",
    };
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        check_all(&(struct example){files[i], DT_FLOAT32, ANY_SHAPE, "float32[2,2]{1.5,-2,1234.25,4}"}, 1);
    }
    check_all(&(struct example){"Report\n\"\"\nprice\n1.5\n2\n", DT_FLOAT32, ANY_SHAPE, "float32[2,1]{1.5,2}"}, 1);
}

static void utf16_is_read_in_either_order(void **state) {
    (void)state;
    const struct example example = {"UTF-16", DT_STRING, ANY_SHAPE, "string[1,2]{'a','%f0%9f%98%80'}"};
    static const char little[] = "\xff\xfe"
                                 "a\0\t\0\x3d\xd8\0\xde",
                      big[] = "\xfe\xff\0a\0\t\xd8\x3d\xde\0";
    check_contents((struct bytes){little, sizeof little - 1}, &example);
    check_contents((struct bytes){big, sizeof big - 1}, &example);
}

static void bytes_that_are_not_text_are_refused(void **state) {
    (void)state;
    const struct example second_line = {"not text", DT_STRING, ANY_SHAPE, "! line 2 is not UTF-8 text"};
    check_contents(bytes_of("a\ncaf\xe9\n"), &second_line);
    check_contents((struct bytes){"1\n2\0\n", 5}, &second_line);
    check_contents((struct bytes){"\xff\xfe\x31\0\x32", 5},
                   &(struct example){"cut", DT_FLOAT32, ANY_SHAPE, "! line 1 is not UTF-16 text"});
}

static void what_pandas_adds_is_not_data(void **state) {
    (void)state;
    static const struct example examples[] = {
        {",a,b\n7,1,2\n3,3,4\n", DT_INT32, ANY_SHAPE, "int32[2,2]{1,2,3,4}"},
        {"\ta\tb\n2024-05-01\t1\t2\nlast\t3\t4\n", DT_INT32, ANY_SHAPE, "int32[2,2]{1,2,3,4}"},
        {",,0,1\nx,5,1,2\nx,6,3,4\n", DT_INT32, ANY_SHAPE, "int32[2,2]{1,2,3,4}"},
        {",Unnamed: 0,a,b\n0,9,1,2\n1,8,3,4\n", DT_INT32, ANY_SHAPE, "int32[2,2]{1,2,3,4}"},
        {",0\n5,1\n2,3\n", DT_INT32, {1, {-1}}, "[1,3]"},
        {"0,1\n1,2\n3,4\n", DT_INT32, {2, {2, 2}}, "int32[2,2]{1,2,3,4}"},
        {"0,1\n1,2\n", DT_INT32, {2, {2, 2}}, "int32[2,2]{0,1,1,2}"},
        {"a,b\n0,1\n1,2\n", DT_INT32, ANY_SHAPE, "int32[2,2]{0,1,1,2}"},
        {"0.0,1\n1,2\n", DT_INT32, ANY_SHAPE, "int32[2,2]{0,1,1,2}"},
        {"0\n1\n0\n", DT_INT32, {1, {-1}}, "[0,1,0]"},
        {"0,1\n1,2\n", DT_INT32, {2, {-1, 2}}, "! line 1 could be data, or the numbers with which pandas"},
        {"Title\n0,1,2\n1,2,3\n", DT_INT32, ANY_SHAPE, "! line 2 could be data"},
        {"0\n1.5\n2.0\n", DT_FLOAT32, {1, {-1}}, "! line 1 could be data"},
        {"   a  b\n0  1  2\n1  3  4\n", DT_INT32, ANY_SHAPE, "! line 1 has a heading too few"},
    };
    check_all(examples, ARRAY_SIZE(examples));
}

static void a_row_that_may_be_missing_values_is_never_skipped(void **state) {
    (void)state;
    static const struct example examples[] = {
        {"price\n1.5\n\n3.5\n", DT_FLOAT32, ANY_SHAPE, "! line 3 is blank, which could be a missing value"},
        {"price\r\n\r\n1.5\r\n", DT_FLOAT32, ANY_SHAPE, "! line 2 is blank"},
        {"a\n\nb\n", DT_STRING, ANY_SHAPE, "! line 2 is blank"},
        {"1,2\n,\n3,4\n", DT_FLOAT32, ANY_SHAPE, "! line 2 is empty, which could be a row of missing values"},
        {"Title\n\nprice\n1\n2\n\n\n", DT_INT32, {1, {-1}}, "[1,2]"},
        {"Title,\n,\n1.5,2\n", DT_FLOAT32, ANY_SHAPE, "float32[1,2]{1.5,2}"},
        {"a,b\n,\n1.5,2\n", DT_FLOAT32, ANY_SHAPE, "! line 2 is empty"},
        {"1\r\r\n2\r\r\n", DT_INT32, {1, {-1}}, "[1,2]"},
        {"a\n# b\n\"\"\n", DT_STRING, {1, {-1}}, "string[3]{'a','%23 b',''}"},
    };
    check_all(examples, ARRAY_SIZE(examples));
}

static void the_target_decides_the_shape(void **state) {
    (void)state;
    static const struct example examples[] = {
        {"1\n2\n3\n", DT_INT32, {1, {-1}}, "[1,2,3]"},
        {"1,2,3\n", DT_INT32, {1, {-1}}, "[1,2,3]"},
        {"1\n2\n3\n", DT_INT32, {2, {-1, 1}}, "int32[3,1]{1,2,3}"},
        {"1\n2\n3\n", DT_INT32, {2, {-1, 3}}, "int32[1,3]{1,2,3}"},
        {"0.0,1,2,3\n4,5,6,7\n", DT_INT32, {3, {-1, 2, 2}}, "int32[2,2,2]{iota}"},
        {"0.0,1,2\n3,4,5\n", DT_INT32, {4, {-1, 2, 3, 1}}, "int32[1,2,3,1]{iota}"},
        {"7\n", DT_INT32, {0}, "7"},
        {"1,2,3\n4,5,6\n", DT_INT32, {2, {-1, 2}}, "! 2 by 3 values (rows by columns) do not fit shape [?,2]"},
    };
    check_all(examples, ARRAY_SIZE(examples));
}

static void cells_take_the_targets_dtype(void **state) {
    (void)state;
    static const struct example examples[] = {
        {"9007199254740993\n", DT_INT64, {0}, "int64{9007199254740993}"},
        {"16777217\n", DT_FLOAT32, {0}, "float32{16777216}"},
        {"TRUE,FALSE\n", DT_BOOL, {1, {2}}, "[true,false]"},
        {"nan,-inf\n", DT_FLOAT32, {1, {2}}, "[nan,-inf]"},
        {"a b,\"c,\"\"d\"\"\",\n", DT_STRING, {1, {3}}, "string[3]{'a b','c,\"d\"',''}"},
        {"1,2\n3,4.5\n", DT_INT32, ANY_SHAPE, "! line 2, value 2: int32 cannot hold 4.5"},
    };
    check_all(examples, ARRAY_SIZE(examples));
}

static void nothing_ambiguous_is_guessed(void **state) {
    (void)state;
    static const struct example examples[] = {
        {"1,500;2\n0,5;3\n", DT_FLOAT32, ANY_SHAPE, "float32[2,2]{1.5,2,0.5,3}"},
        {"1,500;2\n0.5;3\n", DT_FLOAT32, ANY_SHAPE, "float32[2,2]{1500,2,0.5,3}"},
        {"1,500;2\n", DT_FLOAT32, ANY_SHAPE, "! line 1, value 1: \"1,500\" could be 1.5 or 1500"},
        {"1;2\n4.000;3\n", DT_FLOAT32, ANY_SHAPE, "! line 2, value 1: \"4.000\" could be 4 or 4000"},
        {"1,5\n2,25\n", DT_FLOAT32, {2, {-1, 2}}, "float32[2,2]{1,5,2,25}"},
        {"1,5\n2,25\n", DT_FLOAT32, {1, {-1}}, "! line 1: \"1,5\" could be one number or two"},
        {"size\nabout 3\n4\n", DT_FLOAT32, ANY_SHAPE, "! line 2: \"about 3\" could be a header or a value"},
    };
    check_all(examples, ARRAY_SIZE(examples));
}

static void bad_cells_are_named_and_never_skipped(void **state) {
    (void)state;
    static const struct example examples[] = {
        {"1\n1e39\n", DT_FLOAT32, ANY_SHAPE, "! line 2, value 1: float32 cannot hold 1e+39"},
        {"70000\n", DT_FLOAT16, ANY_SHAPE, "! float16 cannot hold 70000"},
        {"1,,3\n", DT_FLOAT32, ANY_SHAPE, "! table.csv: line 1, value 2: the cell is empty"},
        {"1\n\"\"\n3\n", DT_FLOAT32, ANY_SHAPE, "! line 2, value 1: the cell is empty"},
        {"n/a\n2\n", DT_FLOAT32, ANY_SHAPE, "! line 1, value 1: \"n/a\" is not a number"},
        {"1.5x\n2\n", DT_FLOAT32, ANY_SHAPE, "! \"1.5x\" is not a number"},
        {"1,2 kg,3\n", DT_FLOAT32, ANY_SHAPE, "! \"2 kg\" is not a number"},
        {"1,2,3\n4,5\n", DT_FLOAT32, ANY_SHAPE, "! line 2, which starts with \"4\", has 2 values but line 1 has 3"},
        {"a,b,c\n1,2,\n", DT_FLOAT32, ANY_SHAPE, "! line 2 has no value under \"c\""},
        {"1\n\"2\n", DT_FLOAT32, ANY_SHAPE, "! line 2: a quote is opened and never closed"},
        {"a,b\n", DT_FLOAT32, ANY_SHAPE, "! no numbers"},
        {"", DT_FLOAT32, ANY_SHAPE, "! no rows"},
    };
    check_all(examples, ARRAY_SIZE(examples));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_dialect_gives_the_same_table),
        cmocka_unit_test(utf16_is_read_in_either_order),
        cmocka_unit_test(the_target_decides_the_shape),
        cmocka_unit_test(cells_take_the_targets_dtype),
        cmocka_unit_test(nothing_ambiguous_is_guessed),
        cmocka_unit_test(bad_cells_are_named_and_never_skipped),
        cmocka_unit_test(bytes_that_are_not_text_are_refused),
        cmocka_unit_test(what_pandas_adds_is_not_data),
        cmocka_unit_test(a_row_that_may_be_missing_values_is_never_skipped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
