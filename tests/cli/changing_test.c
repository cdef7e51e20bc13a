// `set`, and `fetch` and `feed` inside functions: what they do to the next run, and to replays.
#include "tests/cli/stepped_models.h"

// Each run adds `rate` to v, and `out` is v after that.
#define STEPS_GRAPH                                                                                              \
    "v = VariableV2(dtype=float32, shape=(2))  rate = VarHandleOp(dtype=float32, shape=(), shared_name='rate') " \
    "init = NoOp(^Assign(v, [0.0, 10.0]), ^AssignVariableOp(rate, 1.0)) "                                        \
    "step = Mul([1.0, 1.0], ReadVariableOp(rate, dtype=float32))  out = Identity(AssignAdd(v, step)) "
#define STEPS "run", scratch_model("steps.pb", STEPS_GRAPH), "--init", "init", "--fetch", "out"
#define WEIGHTED_GRAPH "opset 17  x = Input(float32[2])  w = [1.0, 2.0]  y = Mul(x, w)  return y"
#define WEIGHTED "run", scratch_model("weighted.onnx", WEIGHTED_GRAPH), "--feed", "x=[1,10]"

static void a_set_variable_is_part_of_the_history(void **state) {
    (void)state;
    dialogue(0, WORDS(STEPS, "--history-limit", "1"), {"run -t 2"}, {"set rate 5", "'name': 'rate', 'value': 5"},
             {"trend out[0]", "'points.1.value': 2"}, {"pt rate", "'value': 5"},
             {"run -n -t 2", "'fetches.0.value': [12,22]"}, {"goto 1", "'fetches.0.value': [1,11]"},
             {"pt rate", "'value': 1"}, {"run -t 2", "'fetches.0.value': [7,17]"},
             {"goto 4", "'fetches.0.value': [12,22]"}, {"goto 1"}, {"set rate = -1"},
             {"run -t 3", "'run': 4, 'fetches.0.value': [-2,8]"});
}

static void set_reads_and_shows_the_variable_as_it_is_now(void **state) {
    (void)state;
    dialogue(0, WORDS(STEPS), {"run"}, {"set v `v` * 2", "'value': [2,22]"}, {"set v `v` + 1"},
             {"pt v", "'value': [3,23]"}, {"set v 0", "'value': [0,0]"}, {"run", "'fetches.0.value': [1,1]"});
}

static void set_works_before_in_and_after_any_kind_of_run(void **state) {
    (void)state;
    dialogue(0, WORDS(STEPS, "--set", "rate=2", "--set", "v=`v` + `rate`"), {"run", "'fetches.0.value': [4,14]"},
             {"run"}, {"goto 1", "'fetches.0.value': [4,14]"});
    dialogue(0, WORDS(STEPS), {"invoke_stepper"}, {"set rate 3", "'stopped': 'step'"},
             {"cont", "'fetches.0.value': [3,13]"}, {"exit"}, {"pt rate", "'value': 1"}, {"set rate 4"},
             {"run", "'run': 1, 'fetches.0.value': [4,14]"}, {"step"}, {"exit --keep"}, {"set rate 7"},
             {"run", "'run': 3, 'fetches.0.value': [11,21]"}, {"goto 1"}, {"goto 3", "'fetches.0.value': [11,21]"});
}

static void a_value_that_does_not_fit_changes_nothing(void **state) {
    (void)state;
    dialogue(2, WORDS(STEPS), {"set v [1,2,3]", "'error.message': '~has shape [2], and the value has [3]'"},
             {"set rate [1,2]", "'error.message': '~has shape []'"}, {"set rate 1e39", "'error.message': '~float32'"},
             {"set rat 1", "'error.suggestions.0': 'rate'"}, {"set step 1", "'error.message': '~no variable'"},
             {"run", "'fetches.0.value': [1,11]"});
    assert_json(gdbg_json(2, WORDS(STEPS, "--set", "rate"), NULL), "0.error.message",
                "'--set: it takes VARIABLE=EXPRESSION, not \\u0027rate\\u0027'");
}

static void an_onnx_initializer_is_set_like_a_variable(void **state) {
    (void)state;
    dialogue(0, WORDS(WEIGHTED, "--set", "w=`w` * 2"), {"pt w", "'value': [2,4]"}, {"run", "'fetches.0.value': [2,40]"},
             {"set w `w` + 1"}, {"set w `w` + 1"}, {"pt w", "'value': [4,6]"}, {"run", "'fetches.0.value': [4,60]"},
             {"break y"}, {"run"}, {"set w 0"}, {"delete"}, {"cont", "'run': 3, 'fetches.0.value': [0,0]"},
             {"run", "'fetches.0.value': [0,0]"}, {"goto 1", "'fetches.0.value': [2,40]"}, {"pt w", "'value': [2,4]"});
}

static void why_blames_a_value_that_was_set(void **state) {
    (void)state;
    dialogue(0, WORDS(STEPS), {"run -t 2"}, {"set rate nan"}, {"run -t 2"}, {"why", "'node': 'rate'"});
    assert_json(gdbg_json(1,
                          WORDS("why", scratch_model("steps.pb", STEPS_GRAPH), "--init", "init", "--fetch", "out",
                                "--set", "rate=inf"),
                          NULL),
                "0.node", "'rate'");
}

#define CALLS_ALONE "run", scratch_model("calls.pb", CALLS_GRAPH), "--init", "init"

static void an_inner_fetch_has_its_value_in_the_last_call(void **state) {
    (void)state;
    dialogue(0, WORDS(CALLS_ALONE, "--fetch", "grown", "--fetch", "first"),
             {"run -n", "'fetches.0.value': 7, 'fetches.0.function': 'body', 'fetches.1.value': 4"});
    dialogue(0, WORDS(CALLS_ALONE, "--fetch", "first"), {"fetch squared"},
             {"run", "'fetches.0.value': 4, 'fetches.1.value': 4"}, {"fetch out"}, {"fetch body/a"},
             {"run -n", "'fetches.1.value': 49, 'fetches.3.value': 6"}, {"reverse-step -t 3"},
             {"cont", "'fetches.3.value': 6"}, {"goto 1", "'fetches.1.value': 4, 'fetches.2': null"});
}

static void an_inner_feed_holds_in_every_call(void **state) {
    (void)state;
    dialogue(0, WORDS(CALLS, "--feed", "grown=3"), {"run", "'fetches.0.value': 9"}, {"pt v", "'value': 9"},
             {"feed y 5"}, {"run -n", "'fetches.0.value': 25"}, {"pt first", "'value': 25"}, {"pf y", "'value': 5"},
             {"goto 1", "'fetches.0.value': 9"}, {"feed squared nan"}, {"run"}, {"why", "'node': 'squared'"});
    const char *root = scratch_path("inner");
    dialogue(0, WORDS(CALLS, "--feed", "y=inf", "--fetch", "grown", "--dump-root", root, "--keep-dumps"), {"run"},
             {"why", "'node': 'y', 'function': 'square'"});
    dialogue(0, WORDS("inspect", root), {"ri", "'fetches.1': 'grown:0', 'feeds.0': 'y:0'"}, {"why", "'node': 'y'"});
}

static void a_nan_that_was_set_is_not_blamed_on_the_data(void **state) {
    (void)state;
    json_t *answer = gdbg_json(0, WORDS(WEIGHTED), WORDS("set w [1, nan]", "run", "why"));
    assert_contains(json_string_value(json_at(answer, "2.cause")), "in place of the model's own");
    assert_json(answer, "2.remedy", NULL);
}

static void inner_tensors_of_an_onnx_loop_are_fetched_and_fed(void **state) {
    (void)state;
    const char *model = scratch_model("loop.onnx", "opset 17 "
                                                   "function body(i: int64, go: bool, a: float32) unused = Neg(a)  "
                                                   "factor = 2.0  next = Mul(a, factor) return go, next "
                                                   "out = Loop(3, true, 1.0, body='body', outputs=1)  return out");
    dialogue(0, WORDS("run", model, "--fetch", "unused", "--fetch", "out"),
             {"run", "'fetches.0.value': -4, 'fetches.1.value': 8"}, {"set factor 3"},
             {"run", "'fetches.0.value': -9, 'fetches.1.value': 27"});
}

static void an_inner_tensor_that_cannot_be_had_is_an_error(void **state) {
    (void)state;
    const char *model = scratch_model(
        "branches.pb",
        "function yes(x: float32) y = Neg(x) return y  function no(x: float32) y = Abs(x) return y "
        "function never(x: float32) z = Exp(x) return z  out = If(true, 2.0, then_branch='yes', else_branch='no')");
    dialogue(2, WORDS("run", model, "--fetch", "out"), {"fetch y", "'error.message': '~say which: yes/y, no/y'"},
             {"fetch yes/yy", "'error.code': 'NotFound'"}, {"fetch z", "'error.message': '~never calls'"},
             {"fetch yes/y:1", "'error.message': '~1 output'"}, {"fetch yes/y"}, {"run", "'fetches.1.value': -2"},
             {"fetch no/y"}, {"run", "'error.message': '~has not called its function', 'error.function': 'no'"});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_set_variable_is_part_of_the_history),
        cmocka_unit_test(set_reads_and_shows_the_variable_as_it_is_now),
        cmocka_unit_test(set_works_before_in_and_after_any_kind_of_run),
        cmocka_unit_test(a_value_that_does_not_fit_changes_nothing),
        cmocka_unit_test(an_onnx_initializer_is_set_like_a_variable),
        cmocka_unit_test(why_blames_a_value_that_was_set),
        cmocka_unit_test(an_inner_fetch_has_its_value_in_the_last_call),
        cmocka_unit_test(an_inner_feed_holds_in_every_call),
        cmocka_unit_test(a_nan_that_was_set_is_not_blamed_on_the_data),
        cmocka_unit_test(inner_tensors_of_an_onnx_loop_are_fetched_and_fed),
        cmocka_unit_test(an_inner_tensor_that_cannot_be_had_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
