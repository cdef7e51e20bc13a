// The curses views of why, check, diff and precision, through the real program in tmux.
#include "tests/ui/browsing.h"

// The mask's -inf comes first and does no harm. The count reaches 0 in the third run.
static void one_key_hunts_past_what_is_harmless(void **state) {
    (void)state;
    const char *model = scratch_model(
        "hunt.pb", "v = VariableV2(dtype=float32, shape=())  init = Assign(v, 3.0)  mask = Log([0.0,1])"
                   "  left = AssignSub(v, 1.0)  logs = Log(left)  loss = Add(logs, Max(Softmax(mask), 0))");
    tmux_start(NULL, WORDS("run", model, "--init", "init", "--fetch", "loss"));
    see("r run +W hunt +C check");
    press("W");
    see("run 3 │ MainThread │ stopped at a NaN or Inf");
    see("starts at logs \\(Log\\): log of 0");
    press("q");
    see("tensors, 3 with NaN or Inf");
}

static void a_finding_of_check_opens_its_tensor(void **state) {
    (void)state;
    tmux_start(NULL, WORDS(EXAMPLE));
    see("nothing has run yet");
    press("C");
    see("non_finite at loss/Log");
    click("(?<=non_finite at )loss/Log");
    see("run 7 │");
    see("^ \\[0,1\\] = -inf");
}

// The answer is printed first, and lies elsewhere on that screen.
static void await_full_screen(void) { see("\\? keys$"); }

static void two_models_are_browsed_side_by_side(void **state) {
    (void)state;
    const char *a = scratch_model("a.pb", "x = Placeholder(dtype=float32)  y = Relu(x)  z = Square(y)");
    const char *b = scratch_model("b.pb", "x = Placeholder(dtype=float32)  y = Abs(x)  z = Square(y)");
    tmux_start(NULL, WORDS("diff", a, b, "--feed", "x=[1,-2,3,-4]", "--fetch", "z", "--ui", "curses"));
    await_full_screen();
    see("They part at y");
    press("Enter");
    see("^ y:0 .* 0 to 3 +1 to 4 +4 +adds\n z:0 .* 16 ");
    see("2 of 3 differ");
    press("Enter");
    see("^ \\[3\\] = 0.0 in A, 4.0 in B");
    see("^ 0 +1 +0 +3 +0 +│ 0 +1 +2 +3 +4$");
    press("e");
    see("^ \\[1\\] = 0.0 in A, 2.0 in B");
    press("q", "q");
    click("z:0$");
    see("^ \\[3\\] = 0.0 in A, 16.0 in B");
    press("Q");
    see_end(1);
}

static void a_row_of_precision_opens_its_tensor(void **state) {
    (void)state;
    const char *model = scratch_model("wide.pb", "x = Placeholder(dtype=float32)  y = Square(x)  z = Sqrt(y)");
    tmux_start(
        NULL, WORDS("precision", model, "--feed", "x=[1,300]", "--fetch", "z", "--dtype", "float16", "--ui", "curses"));
    await_full_screen();
    see("y +Square +overflow");
    press("Enter");
    see("^ \\[1\\] = inf");
    press("Q");
    see_end(1);
}

// 100, 200 and 400 are squared in turn, and the last is too much for float16.
static void a_row_of_precision_opens_the_run_that_fails(void **state) {
    (void)state;
    const char *model = scratch_model("grow.pb", "v = VariableV2(dtype=float32, shape=())  init = Assign(v, 50.0)"
                                                 "  more = Assign(v, Mul(v, 2.0))  y = Square(more)  z = Sqrt(y)");
    tmux_start(NULL, WORDS("precision", model, "--init", "init", "--fetch", "z", "--runs", "3", "--dtype", "float16",
                           "--ui", "curses"));
    await_full_screen();
    see("y +Square +overflow in run 3");
    click("y(?= +Square +overflow)");
    see("run 3 │");
    see("^ inf$");
}

static void why_wraps_a_value_that_would_be_cut(void **state) {
    (void)state;
#define LONG_NAME \
    "encoder/layer_0/attention/self/query/projection/kernel/product/with/a/name/as/long/as/the/whole/row/is"
    start_graph(LONG_NAME " = [-1.25,4]  roots = Sqrt(Add(" LONG_NAME ", 0.0))", "roots");
    command("why roots");
    see("-1.25  \\(Const\\)");
}

static void a_node_in_a_function_is_described_within_the_screen(void **state) {
    (void)state;
    start_graph("function __inference_step_12(x: float32) encoder/layer_0/query/Neg = Neg(x) "
                "return encoder/layer_0/query/Neg "
                "out = PartitionedCall(float32[2,1,1,1]{1.5,-2.25}, f='__inference_step_12')",
                "out");
    command("ni -d __inference_step_12/encoder/layer_0/query/Neg");
    see("-1.5 to 2.25 *$");
    see("^ ni -d step/encoder/layer_0/query/Neg");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        tmux_test(one_key_hunts_past_what_is_harmless),
        tmux_test(a_finding_of_check_opens_its_tensor),
        tmux_test(two_models_are_browsed_side_by_side),
        tmux_test(a_row_of_precision_opens_its_tensor),
        tmux_test(a_row_of_precision_opens_the_run_that_fails),
        tmux_test(why_wraps_a_value_that_would_be_cut),
        tmux_test(a_node_in_a_function_is_described_within_the_screen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
