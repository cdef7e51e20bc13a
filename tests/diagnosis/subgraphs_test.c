// The debugger inside ONNX's subgraphs and local functions.
#include "runtime/codecs/npy.h"
#include "tests/support/dialogue.h"
#include "tests/support/tensors.h"

// `left` goes 2, 1, 0, -1, so the log is -inf in iteration 2 and NaN in iteration 3.
#define COUNTDOWN                                                                   \
    "opset 17  unit = [1.0,0]  function body(i: int64[], c: bool[], x: float32[2])" \
    "  left = Sub(x, unit)  logs = Log(left)  return c, left, logs "                \
    "last = Loop(4, true, [3.0,1], body='body', outputs=2, name='loop')  all = Identity(last:1) "
#define countdown(rest) "run", scratch_model("countdown.onnx", COUNTDOWN rest)

static void a_loop_is_stepped_into_over_and_out_of(void **state) {
    (void)state;
    const char *const *words = WORDS(countdown("after = Neg(last)  return after"));
    dialogue(0, words, {"break loop"}, {"cont", "'node': 'loop'"}, {"next", "'node': 'after'"},
             {"pt last", "'value': [-1,1]"}, {"reverse-continue", "'node': 'loop'"},
             {"step", "'function': 'loop/body', 'iteration': 0"}, {"finish", "'node': 'after', 'iteration': null"},
             {"reverse-step", "'function': 'loop/body', 'iteration': 3"}, {"cont", "'fetches.0.value': [1,-1]"});
}

static void a_breakpoint_picks_a_pass(void **state) {
    (void)state;
    dialogue(0, WORDS(countdown("return all")), {"break loop/body/logs if iteration == 2"},
             {"cont", "'node': 'logs', 'iteration': 2"}, {"pt left", "'value': [0,1]"},
             {"bt", "'frames.1.node': 'loop', 'frames.1.iteration': 2, 'frames.2': null"}, {"tbreak left"},
             {"reverse-continue", "'node': 'left', 'iteration': 2"}, {"tbreak left"},
             {"reverse-continue", "'node': 'left', 'iteration': 1"}, {"delete"}, {"cont", "'stopped': 'finished'"},
             {"pt last", "'value': [-1,1]"});
}

static void each_pass_is_listed_and_profiled(void **state) {
    (void)state;
    dialogue(
        0, WORDS(countdown("return all")), {"run"},
        {"lt -f has_inf_or_nan", "'tensors.0.name': 'logs', 'tensors.0.iteration': 2, 'tensors.1.iteration': 3"},
        {"run -p"},
        {"lp -n logs", "'total.executions': 4, 'executions.3.function': 'loop/body', 'executions.3.iteration': 3"});
}

static void an_injected_value_is_carried_on(void **state) {
    (void)state;
    dialogue(0, WORDS(countdown("return last")), {"tbreak left if iteration == 1"}, {"cont"}, {"step"},
             {"inject left [10, 5]"}, {"cont", "'fetches.0.value': [8,5]"});
}

static void calls_and_branches_show_in_a_backtrace(void **state) {
    (void)state;
    const char *model = scratch_model(
        "calls.onnx", "opset 17  local my.Magnitude(x)  function flip() y = Neg(x) return y  function keep() return x"
                      "  size = If(Less(x, Sub(x, x)), then_branch='flip', else_branch='keep')  return size "
                      "a = my.Magnitude(-2.0)  b = my.Magnitude(-3)  c = my.Magnitude(-4.0)  return a, b, c");
    dialogue(0, WORDS("run", model), {"break y"}, {"cont", "'function': 'size/then_branch'"},
             {"bt", "'frames.1.node': 'size', 'frames.1.function': 'my.Magnitude', 'frames.2.node': 'a'"},
             {"cont", "'function': 'size/then_branch#2'"}, {"bt", "'frames.1.function': 'my.Magnitude#2'"},
             {"cont", "'function': 'size/then_branch'"}, {"bt", "'frames.2.node': 'c'"},
             {"cont", "'fetches.1.value': 3"});
}

static void a_sequence_is_written_item_by_item(void **state) {
    (void)state;
    const char *model =
        scratch_model("sequences.onnx", "opset 18  s = SequenceConstruct([1.0], [2.0,3])  empty = SequenceEmpty()"
                                        "some = Optional(4)  none = Optional(type=int64)  return s, empty, some, none");
    const char *out = scratch_path("items.npz");
    assert_contains(gdbg_text(WORDS("run", model, "--out", out), WORDS("run", "pt s")), "2 of float32: [1], [2]");
    SCOPED(named_tensors) arrays = {0};
    assert_ok(npz_read(out, &arrays));
    const char *const expected[][2] = {
        {"s/0", "[1.0]"}, {"s/1", "[2.0,3]"}, {"empty", "float32[0]{}"}, {"some", "int64{4}"}};
    assert_int_equal(arrays.list.count, ARRAY_SIZE(expected));
    for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
        assert_string_equal(arrays.list.items[i].name, expected[i][0]);
        assert_tensor_is(arrays.list.items[i].tensor, expected[i][1]);
    }
}

// Asks in the run itself, and in its dump.
#define why(text, ...) check_why(text, (const struct exchange[]){__VA_ARGS__, {0}}, __LINE__)
static void check_why(const char *text, const struct exchange *exchanges, int line) {
    static int count;
    char name[32];
    snprintf(name, sizeof name, "dump%d", count++);
    const char *model = scratch_model("why.onnx", text), *root = scratch_path(name);
    gdbg_json(0, WORDS("run", model, "--keep-dumps", "--dump-root", root), WORDS("run"));
    check_dialogue(0, WORDS("inspect", root), exchanges, __FILE__, line);
    check_dialogue(0, WORDS("run", model), (const struct exchange[]){{"run"}, exchanges[0], exchanges[1], {0}},
                   __FILE__, line);
}

static void why_names_the_pass_that_made_the_element(void **state) {
    (void)state;
    why(COUNTDOWN "third = Gather(all, 2)  fourth = Gather(all, 3)  return third, fourth",
        {"why third", "'node': 'logs', 'function': 'loop/body', 'iteration': 2, 'index': [0], 'operands': [0]"},
        {"why fourth", "'node': 'logs', 'iteration': 3, 'operands': [-1]"});
}

static void why_follows_what_is_carried_and_what_is_read_from_outside(void **state) {
    (void)state;
    why("opset 17  first = Sqrt([1.0,-1,1])  outer = Sqrt([1.0,1,-4])"
        "function body(i: int64[], c: bool[], a: float32[3], b: float32[3]) return c, b, Add(a, outer) "
        "r = Loop(2, true, first, [0.0,0,0], body='body', outputs=2)  p = Gather(r, 1)  q = Gather(r:1, 2)  return p, "
        "q",
        {"why p", "'node': 'first', 'index': [1]"}, {"why q", "'node': 'outer', 'index': [2]"});
}

static void why_follows_slices_into_a_scan_and_out_of_it(void **state) {
    (void)state;
    why("opset 17  roots = Sqrt(float32[2,3]{-1,1,1,1,1,-9})  function body(x: float32[2]) return Neg(x) "
        "r = Scan(roots, body='body', num_scan_inputs=1, scan_input_axes=[1], scan_input_directions=[1])"
        "p = Gather(r, 0)  q = Gather(r, 2)  return p, q",
        {"why p", "'node': 'roots', 'harmful.index': [1,2], 'harmful.operands': [-9]"},
        {"why q", "'node': 'roots', 'index': [0,0], 'harmful': null"});
}

static void why_follows_branches_calls_and_items(void **state) {
    (void)state;
    why("opset 18  local my.Root(x) root = Sqrt(x) return root  logs = Log([1.0,-2,1])"
        "function yes() return my.Root([4.0,-4])  function no() return Identity([0.0,0])"
        "function body(x: float32[?]) return Neg(x) "
        "s = SequenceMap(SequenceConstruct(If(true, then_branch='yes', else_branch='no'), logs), body='body')"
        "p = SequenceAt(s, 0)  q = OptionalGetElement(OptionalGetElement(Optional(SequenceAt(s, 1))))  return p, q",
        {"why p", "'node': 'root', 'function': 'my.Root', 'index': [1]"}, {"why q", "'node': 'logs', 'index': [1]"});
}

static void why_follows_attention_through_its_subgraphs(void **state) {
    (void)state;
    why("opset 25  q = Sqrt(float32[1,1,2,1]{1,-1})  k = float32[1,1,2,1]{1}"
        "function bias(s: float32) logs = Log(float32[2,1]{-3,1}) return Add(s, logs) "
        "y = ai.onnx.preview.FlexAttention(q, k, k, score_mod='bias')"
        "a = Gather(y, 0, axis=2)  b = Gather(y, 1, axis=2)  return a, b",
        {"why a", "'node': 'logs', 'function': 'y/score_mod'"}, {"why b", "'node': 'q', 'index': [0,0,1,0]"});
}

static void why_tells_equal_items_apart_in_a_run(void **state) {
    (void)state;
    const char *model = scratch_model(
        "items.onnx", "opset 17  roots = Sqrt(float32[1,3]{-1,-4,-9})  parts = SplitToSequence(roots, axis=1)"
                      "joined = ConcatFromSequence(SequenceErase(parts, 0), axis=0)"
                      "p = SequenceAt(parts, 1)  q = Gather(joined, 1)  return p, q");
    dialogue(0, WORDS("run", model), {"run"}, {"why p", "'node': 'roots', 'harmful.operands': [-4]"},
             {"why q", "'node': 'roots', 'harmful.operands': [-9]"});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_is_stepped_into_over_and_out_of),
        cmocka_unit_test(a_breakpoint_picks_a_pass),
        cmocka_unit_test(each_pass_is_listed_and_profiled),
        cmocka_unit_test(an_injected_value_is_carried_on),
        cmocka_unit_test(calls_and_branches_show_in_a_backtrace),
        cmocka_unit_test(a_sequence_is_written_item_by_item),
        cmocka_unit_test(why_names_the_pass_that_made_the_element),
        cmocka_unit_test(why_follows_what_is_carried_and_what_is_read_from_outside),
        cmocka_unit_test(why_follows_slices_into_a_scan_and_out_of_it),
        cmocka_unit_test(why_follows_branches_calls_and_items),
        cmocka_unit_test(why_follows_attention_through_its_subgraphs),
        cmocka_unit_test(why_tells_equal_items_apart_in_a_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
