// Where NumPy takes an expression as it stands, the expected value is the one that NumPy 2.1 gives.
#include "base/text.h"
#include "runtime/codecs/npy.h"
#include "src/expr/expr.h"
#include "tests/support/check.h"
#include "tests/support/tensors.h"

struct expr_example {
    const char *text;
    const char *expected; // a tensor, or "! " and words of the error
};

static const char *const variables[] = {"name", "dtype", "shape", "min", "max", "nan", NULL};

static gdbg_status *give_variable(void *context, size_t index, gdbg_tensor **out) {
    (void)context;
    static const char *const values[] = {"'conv1/w:0'", "'float32'",  "int64[2]{2,3}",
                                         "float64{-9}", "float64{4}", "int64{0}"};
    *out = tensor_of(values[index]);
    return NULL;
}

static gdbg_status *give_tensor(void *context, const char *reference, gdbg_tensor **out) {
    static const char *const tensors[][2] = {
        {"i", "int32[2,3]{iota}"},         {"f", "float32[2,3]{1.5,-2,0,4,0.25,-1}"}, {"u", "uint8[3]{1,2,250}"},
        {"n", "float32[4]{3,nan,1,-inf}"}, {"s", "string[3]{'b','','ab'}"},
    };
    *out = tensor_retain(context);
    for (size_t i = 0; !*out && i < ARRAY_SIZE(tensors); i++) {
        if (strcmp(reference, tensors[i][0]) == 0) *out = tensor_of(tensors[i][1]);
    }
    return *out ? NULL : INVALID("no tensor %s", reference);
}

static const struct expr_scope scope = {give_tensor, give_variable};

static gdbg_status *compute(const char *text, const struct expr_scope *in, gdbg_tensor **out) {
    AUTO(expr) expr = NULL;
    TRY(expr_parse(text, variables, &expr));
    return expr_evaluate(expr, in, out);
}

static void check_all(const struct expr_example *examples, size_t count) {
    for (const struct expr_example *example = examples; example < examples + count; example++) {
        AUTO(gdbg_tensor) result = NULL;
        gdbg_status *status = compute(example->text, &scope, &result);
        if (*example->expected == '!') {
            assert_fails(status, GDBG_INVALID_ARGUMENT, example->expected + 2);
        } else {
            if (!status) status = scan_and_compare(&SCANNER_OF(example->expected), result, USUAL_TOLERANCE);
            assert_ok(status_prefix(status, "%s", example->text));
        }
    }
}

static void operators_have_pythons_precedence(void **state) {
    (void)state;
    static const struct expr_example examples[] = {
        {"1 + 2 * 3 - 4 / 8", "float64{6.5}"},
        {"-2 ** 2", "int64{-4}"},
        {"2 ** 3 ** 2", "int64{512}"},
        {"2 ** -1", "float64{0.5}"},
        {"7 // -2", "int64{-4}"},
        {"-7 % 3", "int64{2}"},
        {"-7.5 // 2", "float64{-4}"},
        {"-7.5 % 2", "float64{0.5}"},
        {"1 | 6 ^ 3 & 9 << 1", "int64{5}"},
        {"~5 >> 1", "int64{-3}"},
        {"1 < 2 < 3 > 0", "bool{true}"},
        {"1 < 3 < 2", "bool{false}"},
        {"not 1 == 2", "bool{true}"},
        {"False or True and False", "bool{false}"},
        {"-9223372036854775808", "int64{-9223372036854775808}"},
        {"10.0 ** 2 == 1e2", "bool{true}"},
    };
    check_all(examples, ARRAY_SIZE(examples));
}

static void dtypes_follow_numpy(void **state) {
    (void)state;
    static const struct expr_example examples[] = {
        {"`f` * 2.5", "float32[2,3]{3.75,-5,0,10,0.625,-2.5}"},
        {"`f` + `i`", "float64[2,3]{1.5,-1,2,7,4.25,4}"},
        {"`u` + 10", "uint8[3]{11,12,4}"},
        {"`u` + `i`[0]", "int32[3]{1,3,252}"},
        {"`u` + np.int8(1)", "int16[3]{2,3,251}"},
        {"`u` * 0.5", "float64[3]{0.5,1,125}"},
        {"`i` / 2", "float64[2,3]{0,0.5,1,1.5,2,2.5}"},
        {"`i` // 0", "int32[2,3]{0,0,0,0,0,0}"},
        {"`u` > -1", "bool[3]{true,true,true}"},
        {"np.float32(0.1) == 0.1", "bool{true}"},
        {"`f` / `f`.size", "float32[2,3]{0.25,-0.33333334,0,0.6666667,0.041666668,-0.16666667}"},
        {"`f`[0] * 1j", "complex64[3]{(0,1.5),(-0,-2),(0,0)}"},
        {"abs(`f`[0] * 1j)", "float32[3]{1.5,2,0}"},
        {"~(`i` > 2)", "bool[2,3]{true,true,true,false,false,false}"},
        {"`u`.sum()", "uint64{253}"},
        {"`f`.astype(np.int16)", "int16[2,3]{1,-2,0,4,0,-1}"},
        {"np.sqrt(`i`[1, 1])", "float64{2}"},
        {"np.uint64(18446744073709551615) // 2", "uint64{9223372036854775807}"},
    };
    check_all(examples, ARRAY_SIZE(examples));
}

static void subscripts_follow_numpy(void **state) {
    (void)state;
    static const struct expr_example examples[] = {
        {"`i`[1]", "int32[3]{3,4,5}"},
        {"`i`[-1, ::-1]", "int32[3]{5,4,3}"},
        {"`i`[..., 1:]", "int32[2,2]{1,2,4,5}"},
        {"`i`[:, None, 0]", "int32[2,1]{0,3}"},
        {"`i`[5:, -9:9:2]", "int32[0,2]{}"},
        {"`i`[`i` > 2]", "int32[3]{3,4,5}"},
        {"`i`[[True, False]]", "int32[1,3]{0,1,2}"},
        {"`i`[[1, 0], [2, 0]]", "int32[2]{5,0}"},
        {"`i`[:, [[2], [0]]]", "int32[2,2,1]{2,0,5,3}"},
        {"`i`.reshape(2, 1, 3)[0, :, [0, 2]]", "int32[2,1]{0,2}"},
        {"`i`[np.where(`i` % 2)]", "int32[3]{1,3,5}"},
        {"`i`[np.unravel_index(`f`.argmax(), `f`.shape)]", "int32{3}"},
        {"`i`[1][2]", "int32{5}"},
    };
    check_all(examples, ARRAY_SIZE(examples));
}

static void reductions_take_axes(void **state) {
    (void)state;
    static const struct expr_example examples[] = {
        {"np.sum(`i`, 0)", "int64[3]{3,5,7}"},
        {"`i`.prod(axis=-1, keepdims=True)", "int64[2,1]{0,60}"},
        {"`f`.mean(axis=(0, 1))", "float32{0.45833334}"},
        {"`i`.var(axis=0)", "float64[3]{2.25,2.25,2.25}"},
        {"`i`.std(1, ddof=1)", "float64[2]{1,1}"},
        {"`f`.min(axis=1)", "float32[2]{-2,-1}"},
        {"`f`.argmin()", "int64{1}"},
        {"np.any(`i` > 4, axis=1)", "bool[2]{false,true}"},
        {"np.all(`i`)", "bool{false}"},
        {"np.count_nonzero(`i`, axis=0)", "int64[3]{1,2,2}"},
        {"np.median(`i`)", "float64{2.5}"},
        {"np.percentile(`i`, [0, 50], axis=1)", "float64[2,2]{0,3,1,4}"},
        {"np.linalg.norm([3, 4])", "float64{5}"},
        {"np.linalg.norm(`f`, np.inf, axis=1)", "float32[2]{2,4}"},
        {"`i`.cumsum(0)", "int64[2,3]{0,1,2,3,5,7}"},
        {"np.cumprod(`u`)", "uint64[3]{1,2,500}"},
        {"np.zeros((0, 2)).sum(0)", "float64[2]{0,0}"},
    };
    check_all(examples, ARRAY_SIZE(examples));
}

static void nan_is_never_hidden(void **state) {
    (void)state;
    static const struct expr_example examples[] = {
        {"`n`.max()", "float32{nan}"},
        {"`n`.argmin()", "int64{1}"},
        {"np.median(`n`)", "float32{nan}"},
        {"np.maximum(`n`, 0)", "float32[4]{3,nan,1,0}"},
        {"np.clip(`n`, 0, 2)", "float32[4]{2,nan,1,0}"},
        {"np.sign(`n`)", "float32[4]{1,nan,1,-1}"},
        {"np.sort(`n`)", "float32[4]{-inf,1,3,nan}"},
        {"np.nansum(`n`[:3])", "float32{4}"},
        {"np.nanmean(`n`[:3])", "float32{2}"},
        {"np.nanstd(`n`[:3])", "float32{1}"},
        {"np.nanmax(`n`)", "float32{3}"},
        {"np.nanargmin(`n`)", "int64{3}"},
        {"np.nanmedian(`n`)", "float32{1}"},
        {"np.isnan(`n`)", "bool[4]{false,true,false,false}"},
        {"np.isinf(`n`)", "bool[4]{false,false,false,true}"},
        {"np.isfinite(`n`)", "bool[4]{true,false,true,false}"},
        {"np.nan_to_num(`n`, neginf=-9)", "float32[4]{3,0,1,-9}"},
        {"np.isclose(`n`, `n`)", "bool[4]{true,false,true,true}"},
        {"np.allclose(`n`, `n`, equal_nan=True)", "bool{true}"},
        {"np.log(`f`[0])[1:2]", "float32[1]{nan}"},
    };
    check_all(examples, ARRAY_SIZE(examples));
}

static void arrays_are_made_and_rearranged(void **state) {
    (void)state;
    static const struct expr_example examples[] = {
        {"np.zeros((1, 2), np.int32)", "int32[1,2]{0,0}"},
        {"np.full(2, 7)", "int64[2]{7,7}"},
        {"np.ones_like(`u`)", "uint8[3]{1,1,1}"},
        {"np.arange(7, 0, -3)", "int64[3]{7,4,1}"},
        {"np.arange(0, 1, 0.25)", "float64[4]{0,0.25,0.5,0.75}"},
        {"np.linspace(0, 1, 3)", "float64[3]{0,0.5,1}"},
        {"np.eye(2)", "float64[2,2]{1,0,0,1}"},
        {"`i`.T", "int32[3,2]{0,3,1,4,2,5}"},
        {"`i`.reshape(-1, 2)", "int32[3,2]{0,1,2,3,4,5}"},
        {"`i`[None].squeeze()", "int32[2,3]{0,1,2,3,4,5}"},
        {"np.expand_dims(`u`, 1)", "uint8[3,1]{1,2,250}"},
        {"np.broadcast_to(`u`, (2, 3))", "uint8[2,3]{1,2,250,1,2,250}"},
        {"np.concatenate([`i`, `f`[:1]])", "float64[3,3]{0,1,2,3,4,5,1.5,-2,0}"},
        {"np.stack((`u`, `u`), axis=1)", "uint8[3,2]{1,1,2,2,250,250}"},
        {"np.where(`i` > 2, `i`, -1)", "int32[2,3]{-1,-1,-1,3,4,5}"},
        {"np.argwhere(`i` > 3)", "int64[2,2]{1,1,1,2}"},
        {"sort([[3, 1], [2, 0]])", "int64[2,2]{1,3,0,2}"},
        {"sort([[3, 1], [2, 0]], axis=None)", "int64[4]{0,1,2,3}"},
        {"argsort([[3, 1], [2, 0]], None)", "int64[4]{3,1,2,0}"},
        {"cumsum([[3, 1], [2, 0]], axis=None)", "int64[4]{3,4,6,6}"},
        {"argmin([[3, 1], [2, 0]], axis=None)", "int64{3}"},
        {"concatenate([[[3, 1], [2, 0]], [7], 8], axis=None)", "int64[6]{3,1,2,0,7,8}"},
        {"softmax(zeros((2, 2)))", "float64[2,2]{0.5}"},
        {"softmax(zeros((2, 2)), axis=None)", "float64[2,2]{0.25}"},
        {"stack([`i`, `i`], axis=None)", "! stack needs a value for axis"},
        {"np.argsort(`f`, 0)", "int64[2,3]{0,0,1,1,1,0}"},
        {"np.unique(`i` // 4)", "int32[2]{0,1}"},
        {"np.round(`f` / 3, 1)", "float32[2,3]{0.5,-0.7,0,1.3,0.1,-0.3}"},
        {"`i` @ `f`.T", "float64[2,2]{-2,-1.75,-3.5,8}"},
        {"`i`[0] @ `i`.reshape(2, 3, 1)", "int32[2,1]{5,14}"},
        {"np.dot(`i`[1], `i`[1])", "int32{50}"},
        {"len(`i`) + `i`.ndim", "int64{4}"},
        {"`i` - `i`[:, :1]", "int32[2,3]{0,1,2,0,1,2}"},
    };
    check_all(examples, ARRAY_SIZE(examples));
}

static void filters_read_as_people_expect(void **state) {
    (void)state;
    static const struct expr_example examples[] = {
        {"name =~ /conv\\d+/ and max > 3", "true"},
        {"name =~ /conv1/w/ && name !~ '^w'", "true"},
        {"'conv' in name and name.endswith(':0') and not name.startswith('w')", "true"},
        {"dtype == float32 and dtype == 'float32' and dtype not in [int32, 'int64']", "true"},
        {"shape == [2, 3] and shape == `i`.shape and shape[1:] == (3,)", "true"},
        {"shape == [2, 3, 1] or shape == [3] or shape == []", "false"},
        {"shape != [2, 4]", "true"},
        {"shape in [[6], [2, 3]] and 3 in shape", "true"},
        {"max(abs(min), abs(max))", "float64{9}"},
        {"nan == 0 and isnan(np.nan)", "true"},
        {"len(shape) > 2 and shape[2] == 1", "false"},
        {"true or `missing`", "true"},
        {"`i`[0] > 0 and `u` < 9", "[false,true,false]"},
        {"`s` =~ /b$/", "[true,false,true]"},
        {"where(`s`, sort(`s`), '-')", "string[3]{'','-','b'}"},
        {"softmax([1000.0, 1000.0])", "float64[2]{0.5}"},
    };
    check_all(examples, ARRAY_SIZE(examples));
}

static void errors_point_at_the_place(void **state) {
    (void)state;
    static const struct expr_example examples[] = {
        {"", "! empty"},
        {"1 +", "! expected a value at the end"},
        {"(1 2)", "! at column 4, \"2)\": expected a comma or )"},
        {"max = 3", "! expected == to compare"},
        {"1 + x", "! at column 5, \"x\": there is no such name; a tensor goes in `backquotes`"},
        {"`i", "! a ` to close"},
        {"name =~ /(/", "! at column 9, \"/(/\": bad regex"},
        {"`i`.sum", "! write sum(...)"},
        {"sum()", "! sum needs a value for a"},
        {"sum(`i`, 0, axis=1)", "! given twice"},
        {"abs(1, 2)", "! abs takes at most 1 argument, not 2"},
        {"concatenate(`i`)", "! go in a list"},
        {"1 + sum(`i`, 2)", "! at column 5, \"sum(`i`, 2)\": axis 2 is out of range"},
        {"`i` + [1, 2]", "! shapes [2,3] and [2] do not broadcast"},
        {"`u` + 300", "! uint8 cannot hold the integer 300"},
        {"`i` ** -1", "! make either a float"},
        {"`f` & 1", "! does not take float32"},
        {"name > 1", "! cannot mix strings and numbers"},
        {"`i`[::0]", "! step cannot be 0"},
        {"`i`[0.5]", "! not float64"},
        {"`i`[`u` > 1]", "! a mask of shape [3] does not fit"},
        {"`i`.reshape(4, -1)", "! cannot reshape [2,3]"},
        {"`i` @ `i`", "! cannot be multiplied"},
        {"`i`[:0].max()", "! no elements"},
        {"[[1], 2]", "! must have one shape"},
        {"None + 1", "! None is only for"},
    };
    check_all(examples, ARRAY_SIZE(examples));
    // A code of its own lets a filter pass over the tensors that are too small for it.
    assert_fails(compute("`i`[2]", &scope, &(gdbg_tensor *){NULL}), GDBG_OUT_OF_RANGE,
                 "index 2 is out of range for axis 0 of shape [2,3]");
    assert_fails(compute("`i`[0, 0, 0]", &scope, &(gdbg_tensor *){NULL}), GDBG_OUT_OF_RANGE, "too many indices");
}

static void near_names_are_suggested(void **state) {
    (void)state;
    static const char *const slips[][2] = {
        {"argmxa(1)", "argmax"},
        {"shpae", "shape"},
        {"`i`.ndmi", "ndim"},
        {"sum(1, keepdim=1)", "keepdims"},
        {"`i`.astype('flaot32')", "float32"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(slips); i++) {
        AUTO(gdbg_tensor) result = NULL;
        AUTO(gdbg_status) status = compute(slips[i][0], &scope, &result);
        assert_contains(status && status->details[STATUS_SUGGESTIONS] ? status->details[STATUS_SUGGESTIONS] : "",
                        slips[i][1]);
    }
}

static void nesting_is_limited(void **state) {
    (void)state;
    static const char *const shapes[][2] = {{"(", ")"}, {"-", ""}, {"", "+1"}, {"", "[None]"}, {"abs(", ")"}};
    for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
        SCOPED(text) text = {0};
        for (int j = 0; j < 10000; j++) text_add(&text, shapes[i][0]);
        text_add(&text, "1");
        for (int j = 0; j < 10000; j++) text_add(&text, shapes[i][1]);
        check_all(&(struct expr_example){text_string(&text), "! nested more than 200 deep"}, 1);
    }
}

static void a_condition_holds_if_any_element_does(void **state) {
    (void)state;
    static const struct {
        const char *text;
        bool holds;
    } conditions[] = {{"`i` > 4", true}, {"`i` > 5", false}, {"`i`[:0]", false}, {"name", true}, {"np.nan", true}};
    for (size_t i = 0; i < ARRAY_SIZE(conditions); i++) {
        AUTO(expr) expr = NULL;
        bool holds = !conditions[i].holds;
        assert_ok(expr_parse(conditions[i].text, variables, &expr));
        assert_ok(expr_test(expr, &scope, &holds));
        assert_int_equal(holds, conditions[i].holds);
    }
}

static void subscripts_apply_without_an_expression(void **state) {
    (void)state;
    AUTO(gdbg_tensor) tensor = tensor_of("int32[2,3,4]{iota}");
    AUTO(gdbg_tensor) part = NULL;
    assert_fails(expr_slice(tensor, "[0] + 1", &part), GDBG_INVALID_ARGUMENT, "column 5");
    assert_fails(expr_slice(tensor, "[`i`]", &part), GDBG_INVALID_ARGUMENT, "cannot be named here");
    assert_ok(expr_slice(tensor, "[1, ::2][..., -1]", &part));
    assert_tensor_is(part, "[15,23]");
}

static void files_are_loaded(void **state) {
    (void)state;
    AUTO(gdbg_tensor) tensor = tensor_of("[1,2]");
    assert_ok(npy_write(scratch_path("saved.npy"), tensor));
    SCOPED(text) text = {0};
    text_printf(&text, "np.load(\"%s\") * 2", scratch_path("saved.npy"));
    check_all(&(struct expr_example){text_string(&text), "[2,4]"}, 1);
}

// Element [r, c] is 301 r + c, so taking away the first column and the first row leaves nothing.
static void large_tensors_are_tiled_and_left_unchanged(void **state) {
    (void)state;
    AUTO(thread_pool) pool = NULL;
    assert_ok(thread_pool_new(3, &pool));
    AUTO(gdbg_tensor) big = tensor_of("int32[400,301]{iota}");
    AUTO(gdbg_tensor) result = NULL;
    assert_ok(compute("[any(`x` - `x`[:, :1] - `x`[0]), `x`.sum(0)[300], median(`x`), (`x`[:, :2].T @ ones(400))[0]]",
                      &(struct expr_scope){give_tensor, .context = big, .pool = pool}, &result));
    assert_tensor_is(result, "float64[4]{0,24139800,60199.5,24019800}");
    assert_tensor_is(big, "int32[400,301]{iota}");
}

// Under the sanitizers, this shows that no function trusts its arguments.
static void every_function_survives_odd_arguments(void **state) {
    (void)state;
    static const char *const arguments[] = {"`f`", "`s`", "-1", "[]", "[`u`, `u`]", "2j", "True", "`i`[:, :0]"};
    enum { COUNT = ARRAY_SIZE(arguments) };
    for (size_t function = 0; expr_function_name(function); function++) {
        for (size_t choice = 0; choice < (size_t)COUNT * (COUNT + 1); choice++) {
            SCOPED(text) text = {0};
            text_printf(&text, "%s(%s, %s)", expr_function_name(function), arguments[choice % COUNT],
                        choice / COUNT < COUNT ? arguments[choice / COUNT] : "");
            AUTO(gdbg_tensor) result = NULL;
            AUTO(gdbg_status) status = compute(text_string(&text), &scope, &result);
            assert_true(status ? strncmp(status->message, "at column 1, ", 13) == 0 : result && result->sealed);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_have_pythons_precedence),
        cmocka_unit_test(dtypes_follow_numpy),
        cmocka_unit_test(subscripts_follow_numpy),
        cmocka_unit_test(reductions_take_axes),
        cmocka_unit_test(nan_is_never_hidden),
        cmocka_unit_test(arrays_are_made_and_rearranged),
        cmocka_unit_test(filters_read_as_people_expect),
        cmocka_unit_test(errors_point_at_the_place),
        cmocka_unit_test(near_names_are_suggested),
        cmocka_unit_test(nesting_is_limited),
        cmocka_unit_test(a_condition_holds_if_any_element_does),
        cmocka_unit_test(subscripts_apply_without_an_expression),
        cmocka_unit_test(files_are_loaded),
        cmocka_unit_test(large_tensors_are_tiled_and_left_unchanged),
        cmocka_unit_test(every_function_survives_odd_arguments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
