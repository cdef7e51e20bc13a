// Past each limit of docs/limits.md gdbg refuses, and says which it was, within caps on its memory and time.
#include "base/text.h"
#include "tests/support/dialogue.h"

#include <ftw.h>
#include <sys/resource.h>

#define CONSTANT(name, tensor)                                                             \
    "node { name: '" name "' op: 'Const' attr { key: 'dtype' value { type: DT_FLOAT } }  " \
    "attr { key: 'value' value { tensor { dtype: DT_FLOAT float_val: 1 " tensor " } } } }"
#define TWICE(text) text text
#define SIXTEEN(text) TWICE(TWICE(TWICE(TWICE(text))))

static void assert_refused(const char *const *words, const char *input, int status, const char *reason) {
    struct outcome outcome = program_run(words, input);
    assert_contains(outcome.err, reason);
    assert_int_equal(outcome.status, status);
}

static void assert_model_refused(const char *text, int status, const char *reason) {
    assert_refused(WORDS("run", scratch_file("model.pbtxt", text), "--batch", "--memory-limit", "16M"), NULL, status,
                   reason);
}

static void repeat(struct text *out, const char *part, size_t count) {
    while (count--) text_add(out, part);
}

static void rank_is_limited(void **state) {
    (void)state;
    const char *model = scratch_file("deep.pbtxt", CONSTANT("c", "tensor_shape {" SIXTEEN("dim { size: 1 }") "}"));
    dialogue(2, WORDS("run", model), {"run", "'fetches.0.shape.15': 1"},
             {"feed c " SIXTEEN("[") "[1]" SIXTEEN("]"), "'error.message': '~at most 16 deep'"},
             {"eval `c`[None]", "'error.message': '~16'"});
    assert_model_refused(CONSTANT("c", "tensor_shape { dim { size: 1 }" SIXTEEN("dim { size: 1 }") "}"), 3,
                         "at most 16 dimensions");
}

static void nesting_is_limited(void **state) {
    (void)state;
    SCOPED(text) text = {0};
    text_add(&text, "node { name: 'n' op: 'NoOp' ");
    repeat(&text, "attr { key: 'f' value { func { ", 10000);
    assert_model_refused(text.data, 2, "nested more than 100 deep");
    static const char *const openers[] = {"(", "-", "abs(", "1+"};
    for (size_t i = 0; i < ARRAY_SIZE(openers); i++) {
        text_truncate(&text, 0);
        text_add(&text, "eval ");
        repeat(&text, openers[i], 20000);
        text_add(&text, "1");
        assert_refused(WORDS(EXAMPLE), text.data, 2, "nested more than 200 deep");
    }
}

static void add_caller(struct text *out, int caller, int callee) {
    text_printf(out,
                "function { signature { name: 'f%d' input_arg { name: 'x' type: DT_FLOAT }"
                "                       output_arg { name: 'y' type: DT_FLOAT } }"
                "  node_def { name: 'call' op: 'f%d' input: 'x' } ret { key: 'y' value: 'call:y:0' } }",
                caller, callee);
}

static void calls_are_limited(void **state) {
    (void)state;
    static const struct {
        int functions;
        const char *reason;
    } rings[] = {{1, "calls are nested more than 10000 deep"}, {300, "functions are nested more than 200 deep"}};
    for (size_t r = 0; r < ARRAY_SIZE(rings); r++) {
        SCOPED(text) text = {0};
        text_add(&text, CONSTANT("c", "") "node { name: 'call' op: 'f0' input: 'c' } library {");
        for (int i = 0; i < rings[r].functions; i++) add_caller(&text, i, (i + 1) % rings[r].functions);
        text_add(&text, "}");
        assert_model_refused(text.data, 3, rings[r].reason);
    }
}

static void nodes_and_their_parts_are_limited(void **state) {
    (void)state;
    SCOPED(text) text = {0};
    for (int i = 0; i < 150000; i++) text_printf(&text, "node{name:'n%d' op:'NoOp'}", i);
    assert_model_refused(text.data, 2, "--memory-limit of 16M");

    text_truncate(&text, 0);
    text_add(&text, CONSTANT("c", "") "node { name: 'copy' op: 'Identity' input: 'c'");
    for (int i = 0; i < 1025; i++) text_printf(&text, " attr { key: 'a%d' value { i: 1 } }", i);
    text_add(&text, "}");
    assert_refused(WORDS("run", scratch_file("attrs.pbtxt", text.data), "--batch", "--target", "copy"), NULL, 3,
                   "at most 1024 attributes");

    const char *model = scratch_file(
        "parts.pbtxt", CONSTANT("c", "") "node { name: 'parts' op: 'Unpack' input: 'c' attr { key: 'num' value { i: "
                                         "2000000000 } } attr { key: 'T' value { type: DT_FLOAT } } }");
    assert_refused(WORDS("run", model, "--batch", "--fetch", "parts"), NULL, 2, "more than 1048576 inputs or outputs");
}

// Each match alone is only some milliseconds of work.
static void regex_work_is_limited(void **state) {
    (void)state;
    SCOPED(text) text = {0};
    for (int i = 0; i < 2000; i++) text_printf(&text, "node { name: '" SIXTEEN("a") "a_%d' op: 'NoOp' }", i);
    text_add(&text, CONSTANT("c", ""));
    dialogue(2, WORDS("run", scratch_file("names.pbtxt", text.data), "--fetch", "c"),
             {"run --node_name_filter (a+)+$", "'error.message': '~gave up'"},
             {"run --node_name_filter .*a.*a.*x|c", "'stopped': 'finished'"});
}

static void a_tensor_over_the_memory_limit_is_refused(void **state) {
    (void)state;
    const char *model = scratch_model("big.pb", "n = Placeholder(dtype=int32)  big = Fill(n, 1.0)  sum = Sum(big, 0)");
    dialogue(3, WORDS("run", model, "--memory-limit", "64M", "--feed", "n=[20000000]"),
             {"run -n", "'error.code': 'ResourceExhausted', 'error.node': 'big', 'error.message': '~limit of 64M'"},
             {"eval zeros([100000,1000])", "'error.message': '~limit of 64M'"}, {"feed n [1000]", ""},
             {"run -n", "'fetches.0.value': 1000"});
    assert_refused(WORDS("run", model, "--batch", "--feed", "n=random[100000,100000,1000]"), NULL, 2, "--memory-limit");
    assert_refused(WORDS("run", model, "--memory-limit", "64M", "-x", "/dev/zero"), NULL, 2, "limit of 64M");
}

// No single allocation is large, and the prompt must work with the heap full.
static void a_run_that_grows_without_end_is_stopped(void **state) {
    (void)state;
    const char *model = scratch_model(
        "growing.pb",
        "function always(n: float32, list: variant) yes = Const(value=true) return yes  "
        "function onward(n: float32, list: variant) more = Add(n, 1.0)  "
        "longer = TensorListPushBack(list, Fill([100], n)) return more, longer  "
        "grow = While(0.0, EmptyTensorList(-1, -1, element_dtype=float32), cond='always', body='onward')");
    dialogue(3, WORDS("run", model, "--fetch", "grow", "--memory-limit", "16M"),
             {"run -n", "'error.message': '~--memory-limit of 16M'"}, {"bt", ""}, {"exit", ""},
             {"eval sum(ones([1000,1000]))", "'value': 1000000"});
}

static uint64_t bytes_on_disk;

static int add_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
    (void)path, (void)kind, (void)place;
    bytes_on_disk += (uint64_t)info->st_blocks * 512;
    return 0;
}

static void assert_dumps_fit(const char *root, const char *const *words, const char *const *commands) {
    gdbg_json(0, words, commands);
    bytes_on_disk = 0;
    assert_int_equal(nftw(root, add_entry, 16, FTW_PHYS), 0); // NOLINT(concurrency-mt-unsafe): no FTW_CHDIR
    assert_in_range(bytes_on_disk, 1, 1 << 20);
}

#define KEPT_IN(root) "--dump-root", root, "--keep-dumps", "--dump-limit", "1M"

static void the_dump_limit_holds_over_runs_and_inside_a_loop(void **state) {
    (void)state;
    const char *root = scratch_path("runs");
    assert_dumps_fit(root, WORDS(EXAMPLE, KEPT_IN(root)), WORDS("run", "run", "run", "run"));
    const char *model = scratch_model("loop.pb", "function unfinished(n: float32) yes = Less(n, 10000.0) return yes  "
                                                 "function onward(n: float32) more = Add(n, 1.0) return more  "
                                                 "count = While(0.0, cond='unfinished', body='onward')");
    root = scratch_path("loop");
    assert_dumps_fit(root, WORDS("run", model, "--fetch", "count", KEPT_IN(root)), WORDS("run", "lt -f all_zero"));
    struct outcome inspected = program_run(WORDS("inspect", root, "--json"), "pt more -n 0\nlt -n count\n");
    assert_contains(inspected.err, "too long for --dump-limit");
    assert_json(inspected.replies, "0.value", "1");
    assert_json(inspected.replies, "1.tensors.0.max", "10000");
}

int main(void) {
    setrlimit(RLIMIT_CPU, &(struct rlimit){20, 20});
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) // which reserve terabytes
    setrlimit(RLIMIT_DATA, &(struct rlimit){2UL << 30, 2UL << 30});
#endif
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rank_is_limited),
        cmocka_unit_test(nesting_is_limited),
        cmocka_unit_test(calls_are_limited),
        cmocka_unit_test(nodes_and_their_parts_are_limited),
        cmocka_unit_test(regex_work_is_limited),
        cmocka_unit_test(a_tensor_over_the_memory_limit_is_refused),
        cmocka_unit_test(a_run_that_grows_without_end_is_stopped),
        cmocka_unit_test(the_dump_limit_holds_over_runs_and_inside_a_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
