// `gdbg precision` and --precision. Each fault is planted with numbers whose fate in the narrow type follows from its
// format: float16 ends at 65504, counts in twos from 2048, and has nothing under 6e-8.
#include "base/file.h"
#include "base/text.h"
#include "tests/support/program.h"

static json_t *precision_of(int status, const char *path, const char *dtype, const char *const *flags) {
    const char *words[24] = {"precision", path, "--dtype", dtype, "--json", "--threads", "1"};
    for (size_t i = 0; flags && flags[i]; i++) words[7 + i] = flags[i];
    struct outcome outcome = program_run(words, NULL);
    if (outcome.status != status) fail_msg("status %d: %s%s", outcome.status, outcome.out, outcome.err);
    return json_at(outcome.replies, "0");
}

static double number_at(const json_t *root, const char *path) {
    assert_true(json_is_number(json_at(root, path)));
    return json_number_value(json_at(root, path));
}

// The root mean square is 250.
static const char *overflowing_norm(void) {
    return scratch_model("norm.onnx", "opset 17  x = Input(float32[4])  h = Relu(x)  square = Mul(h, h)\n"
                                      "mean = ReduceMean(square)  root = Sqrt(mean)  y = Div(h, root)  return y");
}
#define OUTLIER "--feed", "x=[0,300,400,0]"

// ONNX

static void an_overflow_is_kept_wide_as_far_as_it_lasts(void **state) {
    (void)state;
    json_t *answer = precision_of(1, overflowing_norm(), "float16", WORDS(OUTLIER));
    assert_json(answer, "dtype", "'float16'");
    assert_json(answer, "error", "1"); // dividing by infinity gives 0
    assert_json(answer, "nodes", "['square','mean']");
    assert_json(answer, "keep", "['square','mean']"); // the mean, 62500, fits
    assert_json(answer, "details.0.cause", "'overflow'");
    assert_json(
        answer, "details.1.evidence",
        "'its input square reaches 160000, and float16 ends at 65504; then element [0] is inf instead of 62500'");
    assert_json(answer, "mixed.minimal", "true");
    assert_true(number_at(answer, "mixed.error") < 0.001);
}

static void a_sound_model_passes_and_shows_how_near_it_comes(void **state) {
    (void)state;
    json_t *answer = precision_of(0, overflowing_norm(), "bfloat16", WORDS(OUTLIER));
    assert_json(answer, "nodes", "[]");
    assert_json(answer, "keep", "[]");
    const char *page =
        program_run(WORDS("precision", overflowing_norm(), "--dtype", "float16", "--feed", "x=[0,3,200,0]"), NULL).out;
    assert_contains(page, "In float16 the model holds");
    assert_contains(page, "square  Mul  reaches 40000, 61% of the largest, 65504");
}

static void lost_digits_are_needed_from_their_source_on(void **state) {
    (void)state;
    const char *path = scratch_model("turn.onnx", "opset 17  p = Input(int64[2])  at = Cast(p, to=float32)\n"
                                                  "angle = Mul(at, 1.0)  turn = Cos(angle)  y = Neg(turn)  return y");
    // The second is for an opset whose Cos has no such type.
    for (const char *const *dtype = WORDS("float16", "bfloat16"); *dtype; dtype++) {
        json_t *answer = precision_of(1, path, *dtype, WORDS("--feed", "p=[6001,6002]"));
        assert_json(answer, "nodes", "['turn']");
        assert_json(answer, "details.2.cause", "'lost digits'");
        assert_json(answer, "keep", "['at','angle','turn']");
    }
}

static void an_underflow_is_told_from_lost_digits(void **state) {
    (void)state;
    const char *path = scratch_model("tiny.onnx", "opset 17  x = Input(float32[2])  tiny = Mul(x, x)\n"
                                                  "y = Sqrt(tiny)  return y");
    json_t *answer = precision_of(1, path, "float16", WORDS("--feed", "x=[1e-4,1e-4]"));
    assert_json(answer, "nodes", "['tiny','y']");
    assert_json(answer, "details.0.cause", "'underflow'");
    assert_json(answer, "details.1.cause", "'underflow'");
}

static void a_fault_is_found_where_no_node_fails_alone(void **state) {
    (void)state;
    const char *path = scratch_model("guard.onnx", "opset 17  x = Input(float32[2])  h = Neg(x)  square = Mul(h, h)\n"
                                                   "safe = Add(square, 1e-12)  root = Sqrt(safe)  y = Div(h, root)\n"
                                                   "return y");
    json_t *answer = precision_of(1, path, "float16", WORDS("--feed", "x=[0,2]"));
    assert_json(answer, "error", "'inf'");
    assert_json(answer, "nodes", "[]");
    assert_json(answer, "keep", "['safe','root']");
    assert_contains(program_run(WORDS("precision", path, "--dtype", "float16", "--feed", "x=[0,2]"), NULL).out,
                    "safe  Add  its constant 1e-12 is 0 in float16");
}

static void a_mask_that_turns_infinite_does_no_harm(void **state) {
    (void)state;
    const char *path = scratch_model("mask.onnx", "opset 17  x = Input(float32[2])  masked = Add(x, [0.0,-1e9])\n"
                                                  "y = Softmax(masked)  return y");
    json_t *answer = precision_of(0, path, "float16", WORDS("--feed", "x=[1,2]"));
    assert_json(answer, "nodes", "['masked']");
    assert_json(answer, "keep", "[]");
}

static void a_loop_that_no_longer_ends_is_given_up(void **state) {
    (void)state;
    const char *path = scratch_model("count.onnx", "opset 17  limit = Input(float32)\n"
                                                   "function body(i: int64, go: bool, n: float32)\n"
                                                   "  next = Add(n, 1.0)  more = Less(next, limit)\n"
                                                   "return more, next\n"
                                                   "y = Loop(_, true, 0.0, body='body')  return y");
    json_t *answer = precision_of(1, path, "bfloat16", WORDS("--feed", "limit=320")); // 256 + 1 is 256
    assert_contains(json_string_value(json_at(answer, "failure")), "a loop was given up");
    assert_json(answer, "keep.0", "'next'");
    assert_json(answer, "details.0.function", "'y/body'");
}

static void layers_that_are_alike_take_few_trials(void **state) {
    (void)state;
    enum { LAYERS = 12 };
    SCOPED(text) text = {0};
    text_add(&text, "opset 17  x = Input(float32[2])  h0 = Abs(x)\n");
    for (int i = 0; i < LAYERS; i++)
        text_printf(&text, "s%d = Mul(h%d, h%d)  r%d = Sqrt(s%d)  h%d = Abs(r%d)\n", i, i, i, i, i, i + 1, i);
    text_printf(&text, "return h%d", LAYERS);
    json_t *answer = precision_of(1, scratch_model("deep.onnx", text.data), "float16", WORDS("--feed", "x=[300,400]"));
    assert_int_equal(json_array_size(json_at(answer, "keep")), 2 * LAYERS);
    // All narrow, the mixed model and the layers together, before each node is tried singly.
    assert_in_range(number_at(answer, "trials"), 2, 3 + 2 * LAYERS);
}

static void a_shadow_run_finds_what_float32_loses(void **state) {
    (void)state;
    const char *path = scratch_model("cancel.onnx", "opset 17  x = Input(float32[2])  h = Relu(x)  sum = Add(h, 1e8)\n"
                                                    "back = Sub(sum, 1e8)  y = Neg(back)  return y");
    const char *out = scratch_path("shadow.onnx");
    json_t *answer = precision_of(1, path, "float64", WORDS("--feed", "x=[1,2]", "-o", out));
    assert_json(answer, "nodes", "['back']");
    assert_json(answer, "keep", "['sum','back']");
    json_t *run = gdbg_json(0, WORDS("run", out, "--feed", "x=[1,2]"), NULL);
    assert_json(run, "0.fetches.0.value", "[-1,-2]");
    assert_json(run, "0.fetches.0.dtype", "'float32'");
}

static void the_written_model_is_mixed_and_keeps_its_interface(void **state) {
    (void)state;
    const char *out = scratch_path("mixed.onnx");
    precision_of(1, overflowing_norm(), "float16", WORDS(OUTLIER, "-o", out));
    json_t *run = gdbg_json(0, WORDS("run", out, OUTLIER), WORDS("run", "pt square", "pt root"));
    assert_json(run, "0.fetches.0.name", "'y'");
    assert_json(run, "0.fetches.0.dtype", "'float32'");
    assert_float_equal(number_at(run, "0.fetches.0.value.2"), 1.6, 0.001);
    assert_json(run, "1.dtype", "'float32'");
    assert_json(run, "2.dtype", "'float16'");
}

static void bad_requests_are_refused(void **state) {
    (void)state;
    const char *path = overflowing_norm();
    struct file_stamp before = file_stamp_of(path);
    const struct {
        const char *dtype, *feed, *out, *words;
    } cases[] = {{"float16", "x=[0,1,2,3]", path, "the model is read from it"},
                 {"float16", "x=[0,1,2,3]", scratch_path("nowhere/out.onnx"), "there is no folder"},
                 {"int8", "x=[0,1,2,3]", NULL, "not 'int8'"},
                 {"float32", "x=[0,1,2,3]", NULL, "in float32 already"},
                 {"float16", "x=[0,0,0,0]", NULL, "has NaN even in float32"}};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        json_t *answer = precision_of(2, path, cases[i].dtype,
                                      WORDS("--feed", cases[i].feed, cases[i].out ? "-o" : NULL, cases[i].out));
        assert_contains(json_string_value(json_at(answer, "error.message")), cases[i].words);
    }
    struct file_stamp after = file_stamp_of(path);
    assert_true(file_stamp_equal(&before, &after));
    assert_json(precision_of(3, path, "float16", WORDS("--fetch", "y")), "error.node", "'x'");
}

static void other_actions_run_in_the_type_and_dump_it(void **state) {
    (void)state;
    const char *root = scratch_path("dumps");
    json_t *why = gdbg_json(1, WORDS("why", overflowing_norm(), OUTLIER, "--precision", "float16"), NULL);
    assert_json(why, "0.node", "'square'");
    gdbg_json(0,
              WORDS("run", overflowing_norm(), OUTLIER, "--precision", "float16", "--dump-root", root, "--keep-dumps"),
              WORDS("run"));
    json_t *dump = gdbg_json(0, WORDS("inspect", root), WORDS("pt x/float16", "pt square"));
    assert_json(dump, "0.dtype", "'float16'");
    assert_json(dump, "1.pos_inf", "2");
}

// TensorFlow

static void calls_and_variables_lose_nothing_in_float64(void **state) {
    (void)state;
    const char *path =
        scratch_model("calls.pb", "function lift(a: float32)\n  b = AddV2(a, 1e8)\nreturn b\n"
                                  "v = VarHandleOp(dtype=float32, shape=())\n"
                                  "init = AssignVariableOp(v, PartitionedCall(1.0, f='lift', Tout=[float32]))\n"
                                  "y = Sub(ReadVariableOp(v, dtype=float32), 1e8)");
    assert_json(gdbg_json(0, WORDS("run", path, "--init", "init", "--fetch", "y"), NULL), "0.fetches.0.value", "0");
    json_t *run = gdbg_json(0, WORDS("run", path, "--init", "init", "--fetch", "y", "--precision", "float64"), NULL);
    assert_json(run, "0.fetches.0.value", "1");
    assert_json(run, "0.fetches.0.dtype", "'float64'");
}

static void a_reference_is_converted_only_when_its_reader_may_run(void **state) {
    (void)state;
    const char *path = scratch_model("order.pb", "v = VariableV2(dtype=float32, shape=())  init = Assign(v, 1.0)\n"
                                                 "read = Identity(v)  bump = AssignAdd(v, 2.0)\n"
                                                 "y = Mul(read, Identity(10.0, ^bump))");
    json_t *run = gdbg_json(0, WORDS("run", path, "--init", "init", "--fetch", "y", "--precision", "float16"), NULL);
    assert_json(run, "0.fetches.0.value", "30");
}

static void a_gradient_that_underflows_is_a_lost_update(void **state) {
    (void)state;
    const char *path = scratch_model("train.pb", "w = VariableV2(dtype=float32, shape=(2))  init = Assign(w, [1.0,2])\n"
                                                 "x = Placeholder(dtype=float32)  gap = Mul(w, x)\n"
                                                 "slope = Mul(gap, x)  train = ApplyGradientDescent(w, 1e7, slope)");
    const char *out = scratch_path("train_mixed.pb");
#define TRAINING "--init", "init", "--target", "train", "--fetch", "gap", "--feed", "x=1e-4"
    json_t *answer = precision_of(1, path, "float16", WORDS(TRAINING, "-o", out));
    assert_true(number_at(answer, "error") < 0.01);
    assert_json(answer, "learning.name", "'w'");
    assert_json(answer, "learning.error", "1");
    assert_json(answer, "keep", "['slope']");
    json_t *run = gdbg_json(0, WORDS("run", out, TRAINING), WORDS("run", "info variables"));
    assert_json(run, "0.fetches.0.dtype", "'float32'");
    assert_float_equal(number_at(run, "1.variables.0.value.1"), 1.8, 0.001); // 2 - 1e7 * 2 * 1e-8
}

// In float16 the rate would be 0, and the two outputs would be equal.
static void an_optimizer_stays_wide_and_a_tally_may_jump(void **state) {
    (void)state;
    const char *path = scratch_model(
        "tally.pb", "w = VariableV2(dtype=float32, shape=())  init = Assign(w, 1e-6)\n"
                    "x = Placeholder(dtype=float32)  gap = AddV2(w, x)\n"
                    "slope = Sum(ReluGrad(x, gap), 0)  step = Mul(slope, 1e-9)  train = AssignSub(w, step)\n"
                    "best = ArgMax(gap, 0)");
    json_t *answer = precision_of(
        0, path, "float16", WORDS("--init", "init", "--target", "train", "--fetch", "best", "--feed", "x=[1,1.0001]"));
    assert_json(answer, "learning.failures", "0");
    assert_json(answer, "fetch", NULL);
    answer = precision_of(1, path, "float16", WORDS("--init", "init", "--fetch", "best", "--feed", "x=[1,1.0001]"));
    assert_json(answer, "keep", "['gap','best']");
}

static void sound_training_passes_in_every_type(void **state) {
    (void)state;
    for (const char *const *dtype = WORDS("float16", "bfloat16", "float64"); *dtype; dtype++) {
        json_t *answer =
            precision_of(0, EXAMPLE_MODEL, *dtype, WORDS("--init", "init", "--fetch", "loss", "--target", "train"));
        assert_json(answer, "learning.failures", "0");
    }
}

static void a_saved_model_is_written_with_its_variables(void **state) {
    (void)state;
    const char *source = "tests/formats/fixtures/saved_model", *out = scratch_path("saved");
    precision_of(0, source, "float16", WORDS("-o", out));
    json_t *before = gdbg_json(0, WORDS("run", source), NULL), *after = gdbg_json(0, WORDS("run", out), NULL);
    assert_true(json_same(json_at(before, "0.fetches.0.key"), json_at(after, "0.fetches.0.key")));
    assert_json(after, "0.fetches.0.dtype", "'float32'");
    double want = number_at(before, "0.fetches.0.max");
    assert_float_equal(number_at(after, "0.fetches.0.max") / want, 1, 0.01);
    json_t *refusal = precision_of(2, source, "float16", WORDS("-o", scratch_path("")));
    assert_contains(json_string_value(json_at(refusal, "error.message")), "has other things in it");
}

static void a_capture_needs_no_flags(void **state) {
    (void)state;
    assert_json(precision_of(0, "tests/formats/fixtures/capture_1", "float16", NULL), "keep", "[]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_overflow_is_kept_wide_as_far_as_it_lasts),
        cmocka_unit_test(a_sound_model_passes_and_shows_how_near_it_comes),
        cmocka_unit_test(lost_digits_are_needed_from_their_source_on),
        cmocka_unit_test(an_underflow_is_told_from_lost_digits),
        cmocka_unit_test(a_fault_is_found_where_no_node_fails_alone),
        cmocka_unit_test(a_mask_that_turns_infinite_does_no_harm),
        cmocka_unit_test(a_loop_that_no_longer_ends_is_given_up),
        cmocka_unit_test(layers_that_are_alike_take_few_trials),
        cmocka_unit_test(a_shadow_run_finds_what_float32_loses),
        cmocka_unit_test(the_written_model_is_mixed_and_keeps_its_interface),
        cmocka_unit_test(bad_requests_are_refused),
        cmocka_unit_test(other_actions_run_in_the_type_and_dump_it),
        cmocka_unit_test(calls_and_variables_lose_nothing_in_float64),
        cmocka_unit_test(a_reference_is_converted_only_when_its_reader_may_run),
        cmocka_unit_test(a_gradient_that_underflows_is_a_lost_update),
        cmocka_unit_test(an_optimizer_stays_wide_and_a_tally_may_jump),
        cmocka_unit_test(sound_training_passes_in_every_type),
        cmocka_unit_test(a_saved_model_is_written_with_its_variables),
        cmocka_unit_test(a_capture_needs_no_flags),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
