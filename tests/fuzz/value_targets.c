// What gives a tensor: feeds in all their forms, and expressions.
#include "runtime/codecs/npy.h"
#include "runtime/tensor/stats.h"
#include "src/expr/expr.h"
#include "src/values/value.h"
#include "tests/fuzz/archive.h"
#include "tests/fuzz/targets.h"
#include "tests/support/tensors.h"

// Writing a tensor reads every element, and what was written must be readable.
static void check_round_trip(gdbg_tensor *tensor) {
    if (!status_ok(npy_write("copy.npy", tensor))) return;
    AUTO(gdbg_tensor) copy = NULL;
    AUTO(gdbg_status) error = npy_read("copy.npy", &copy);
    if (error && error->code != GDBG_RESOURCE_EXHAUSTED) check_failed(__FILE__, __LINE__, "%s", error->message);
    assert_true(error || shape_equal(&copy->shape, &tensor->shape));
}

// Values: the opening text is one, which must suit one of several tensors, or the path of an .npz file.

static gdbg_status *run_archive(const char *path) {
    SCOPED(named_tensors) tensors = {0};
    TRY(npz_read(path, &tensors));
    if (tensors.list.count) check_round_trip(tensors.list.items[0].tensor);
    return NULL;
}

static gdbg_status *run_value(struct bytes text) {
    static const struct value_target targets[] = {
        {"any", DT_INVALID, {SHAPE_UNKNOWN}},       {"rows", DT_FLOAT32, {2, {SHAPE_UNKNOWN, 2}}},
        {"labels", DT_INT32, {1, {SHAPE_UNKNOWN}}}, {"pictures", DT_UINT8, {4, {1, SHAPE_UNKNOWN, SHAPE_UNKNOWN, 3}}},
        {"words", DT_STRING, {SHAPE_UNKNOWN}},      {"flag", DT_BOOL, {0}},
        {"waves", DT_COMPLEX64, {SHAPE_UNKNOWN}},
    };
    if (strstr(text.data, ".npz")) return run_archive(text.data);
    AUTO(gdbg_status) first_error = NULL;
    AUTO(gdbg_tensor) first_value = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
        AUTO(gdbg_tensor) value = NULL;
        AUTO(gdbg_status) error = value_parse(text.data, &targets[i], &value);
        assert_true(error || !targets[i].dtype || value->dtype == targets[i].dtype);
        if (!first_error) first_error = STEAL(error);
        if (!first_value) first_value = STEAL(value);
    }
    if (!first_value) return STEAL(first_error);
    check_round_trip(first_value);
    return NULL;
}

static void make_value_seeds(struct seed_sink sink) {
    static const char *const texts[] = {
        "0.5",
        "[[1,2],[3,-4e2]]",
        "true",
        "[\"a\\n\", 'b']",
        "[nan, -inf]",
        "random[2,2]",
        "zeros[3]",
        "ones",
        "v.csv\n==> v.csv\n1.5, -2,\r\n\r\n1234.25, 4,\r\n",
        "v.csv\n==> v.csv\n\ufeffsep=;\n1,5;\u22122\n1.234,25;4\n",
        "v.csv\n==> v.csv\nExport\n\n,\"a,\nb\",c\n0,\"1,234.5\",2\n# note\n1,3,4\n",
        "v.txt\n==> v.txt\n1\t2\n3\t4",
        "v.png\n==> v.png\nP2\n# grey\n2 2 9\n1 2\n3 9\n",
        "v.png\n==> v.png\nP6 2 1 255\nabcdef",
    };
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) sink.take(sink.context, bytes_of(texts[i]));
    seed_of_files(sink, "v.png", "v.png", "tests/values/colours.png");
    seed_of_files(sink, "v.jpg", "v.jpg", "tests/values/grey.jpg");
    seed_of_files(sink, "v.npz", "v.npz", "tests/values/numpy.npz");

    static const char *const arrays[] = {
        "float32[2,2]{iota}",   "int64{7}",       "string[2]{'a','bcd'}", "bool[3]{true}",
        "complex128[1]{(1,2)}", "float16[0,2]{}", "uint8[1,2,2,3]{iota}"};
    for (size_t i = 0; i < ARRAY_SIZE(arrays); i++) {
        AUTO(gdbg_tensor) array = tensor_of(arrays[i]);
        const char *path = scratch_path("seed.npy");
        assert_ok(npy_write(path, array));
        seed_of_files(sink, "v.npy", "v.npy", path);
    }
}

const struct fuzz_target value_target = {"value", run_value, make_value_seeds};

// Expressions: the opening text is one. Its tensors are named by a letter.

static const char *const tensor_texts[] = {
    "float32[2,3]{1.5,-2,0,nan,0.25,-inf}",
    "int32[2,3]{iota}",
    "uint8[3]{1,2,250}",
    "string[3]{'b','','ab'}",
    "bool[2,3]{true,false,true,true,false,false}",
    "complex64[3]{(1,2),0,3}",
    "float16[3,2]{iota}",
    "float64[0,3]{}",
    "int64{-9223372036854775808}",
    "bfloat16[2,1,2]{iota}",
    "uint64[1]{18446744073709551615}",
    "float32[0,2147483648]{}",
};
static const char *const variables[] = {"name", "shape", "max", NULL};
static const char *const variable_texts[] = {"'conv1/w:0'", "int64[2]{2,3}", "float64{4}"};

static gdbg_status *give_tensor(void *context, const char *reference, gdbg_tensor **out) {
    (void)context;
    *out = tensor_of(tensor_texts[(unsigned char)(reference[0] - 'a') % ARRAY_SIZE(tensor_texts)]);
    return NULL;
}

static gdbg_status *give_variable(void *context, size_t index, gdbg_tensor **out) {
    (void)context;
    *out = tensor_of(variable_texts[index]);
    return NULL;
}

static gdbg_status *run_expression(struct bytes text) {
    AUTO(expr) expr = NULL;
    TRY(expr_parse(text.data, variables, &expr));
    AUTO(gdbg_tensor) value = NULL;
    TRY(expr_evaluate(expr, &(struct expr_scope){give_tensor, give_variable}, &value));
    AUTO(gdbg_tensor) copy = tensor_retain(value); // so that every element is read
    return tensor_unshare(&copy);
}

static void make_expression_seeds(struct seed_sink sink) {
    static const char *const texts[] = {
        "-2 ** 2 + 7 // 2 % 3 * `a` / `c` - 1e-3",
        "`b`[::-1, 1:, None][..., 0]",
        "`a`[`e`]",
        "`b`[[0, 1], [2, 0]]",
        "name =~ /conv\\d+/ and max > 3 or not shape == (2, 3)",
        "`d` < \"b\"",
        "`a`.T @ `b`",
        "~`e` & (`b` != 2) | `e`",
        "np.sum(`g`, axis=(0, 1), keepdims=True).shape",
        "`a`.reshape(3, -1).astype(int32).max(axis=0)",
        "`f` * 2",
        "`h` + `c`",
        "[[1, 2.5], [nan, inf]]",
        "`i` - `k`",
        "`k` >> `k` <= `k`",
        "`d` >= `d`",
        "`f` != `f`",
        "`j`.size",
        "`l`.ndim",
    };
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) sink.take(sink.context, bytes_of(texts[i]));

    // Each function, with whichever of these it takes.
    static const char *const arguments[] = {"`a`",        "`b`, `b`",    "`a`, 0, 1",   "`e`, `a`, `b`", "[`a`, `a`]",
                                            "(2, 3)",     "`a`, (3, 2)", "`a`, 1",      "`b`, axis=1",   "`a`, `g`",
                                            "`a`, int32", "0, 9, 3",     "`c`",         "`f`",           "`k`, `k`",
                                            "`d`, `d`",   "3",           "`c`, (2, 3)", "4, (2, 3)"};
    for (size_t i = 0; expr_function_name(i); i++) {
        for (size_t k = 0; k < ARRAY_SIZE(arguments); k++) {
            SCOPED(text) seed = {0};
            text_printf(&seed, "%s(%s)", expr_function_name(i), arguments[k]);
            if (status_ok(fuzz_target_run(&expression_target, text_bytes(&seed), SEED_PATIENCE)))
                seed_give_text(sink, &seed);
        }
    }
}

const struct fuzz_target expression_target = {"expression", run_expression, make_expression_seeds};
