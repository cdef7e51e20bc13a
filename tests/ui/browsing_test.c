// The curses views of tensors, variables and the graph, through the real program in tmux.
#include "tests/ui/browsing.h"

static void a_nan_hunt_ends_at_the_bad_element(void **state) {
    (void)state;
    tmux_start(NULL, WORDS(EXAMPLE));
    see("classifier.pbtxt │ nothing has run yet");
    see_no_styled(RED_BAR);
    press("R");
    see("run 7 │ MainThread │ stopped by a filter");
    see_styled(RED_BAR);
    see("^ loss/Log:0 +float32 \\[6,3\\] += Log\\(output/Softmax\\)");
    press("w");
    see("starts at loss/Log \\(Log\\): log of 0");
    press("/", "^ +output/MatMul", "Enter", "Enter"); // a clue
    see("^ output/MatMul:0 +MatMul");
    press("q", "q", "Enter");
    see("^ \\[0,1\\] = -inf");
    press("e");
    see("^ \\[0,2\\] = -inf");
    press("v", "Left", "p");
    see("^ output/Softmax:0 +Softmax");
    press("@", "0,1", "Enter");
    see("^ \\[0,1\\] = 0.0");
    press("Q");
    see_end(0);
}

static void an_onnx_list_is_folded_by_module(void **state) {
    (void)state;
    const char *model = scratch_model("model.onnx", "opset 17  w = [0.0,1]  logs = Log(w, name='/net/layers.0/Log') "
                                                    "y = Neg(logs, name='/net/head/Neg')  return y");
    tmux_start(NULL, WORDS("run", model, "-ex", "run"));
    see("▾ net +2 ops +float32 \\[2\\] .*\n.*▸ layers\\.0 +Log .* 1 -inf.*\n.*▸ head +Neg");
    press("e");
    see("^ logs +float32 \\[2\\] += Log\\(w\\)");
}

static void the_list_opens_on_layers(void **state) {
    (void)state;
    start_training_step();
    press("j");
    see("▾ forward .*\n.* image:0 .*\n.* ▾ net .*\n.* ▸ dense +MatMul \\+1 +f[a-z]*32 \\[1,3\\] .* all 60\n"
        ".* ▸ squash +Tanh .*\n.* ▸ join +Add .* all 61\n.* ▸ loss .* 183\n.* out:0 .*\n.*▸ gradients ");
    see_no("wrapper|step |resource|read:0");
    press("j", "j", "Enter");
    see("▾ dense .*\n.* MatMul:0 .*\n.* Relu:0 ");
    press(".");
    see("▾ dense .*\n.* read:0 .*\n.* MatMul:0 ");
    press(".", "r"); // the weights are now -10.5 and -41
    see("run 2 │");
    see("▾ dense .*\n.* MatMul:0 .* all -92.5\n");
    press("H");
    see("^ hist step/net/dense/Relu:0");
    press("q", "F");
    see("^ tensor .*\n.*image:0 .*\n.*net/dense/MatMul:0 ");
}

static void variables_show_gradients_changes_and_slots(void **state) {
    (void)state;
    start_training_step();
    press("9");
    see("max grad +max change\n dense\n +▸ kernel +f32 \\[2,3\\] .* -41 to -10.5 +122 +61$");
    see("Run 1 changed 6 of 6, by up to 61");
    press("Right");
    see("▾ kernel .*\n +gradient .* 61 to 122\n +sgd/momentum .* 61 to 122 +122$");
    press("Enter");
    see("^ \\[0,0\\] = -10.5");
    press("q", "H");
    see("^ hist dense/kernel");
    press("q", "M");
    see("^ heat dense/kernel");
    press("q", "r"); // the layer is dead now
    see("▾ kernel .* -41 to -10.5 +0 +none$");
    press("T");
    see("^ trend dense/kernel");
}

static void a_reference_variable_opens_as_it_is_now(void **state) {
    (void)state;
    const char *model = scratch_model(
        "down.pb", "v = VariableV2(dtype=float32, shape=(2))  init = Assign(v, [3.0,5])  down = AssignSub(v, [1.0,1])");
    tmux_start(NULL, WORDS("run", model, "--init", "init", "--target", "down", "-ex", "run"));
    see("run 1 │");
    press("9", "Enter");
    see("^ \\[0\\] = 2.0");
    press("H");
    see("^ hist --now v");
    see("min 2 +max 4");
    press("M");
    see("^ heat --now v");
    command("pt v");
    see("^ \\[0\\] = 3.0");
}

static void the_graph_draws_a_skip_connection(void **state) {
    (void)state;
    start_training_step();
    press("j", "j", "j", "2");
    see("^▌ +┌─▼─ dense ▸ ─+┐.?\n▌ +│ f32 \\[1,3\\] .* all 60 .*\n▌╭─┴─┬─+┘.?\n │ ┌─▼─ squash .*\n.*\n.*\n │ ┌─▼─ join "
        ".*\n ╰▶│");
    press("]");
    see("^▌│ ┌─▼─ join");
    press("[", "Enter");
    see("^▌ +┌─▼─ dense/MatMul:0 .*\n.*\n.*\n +┌─▼─ dense/Relu:0");
    press("Left");
    see("^▌ +┌─▼─ dense ▸");
}

static void the_graph_shows_how_a_nan_spreads(void **state) {
    (void)state;
    start_graph(SMALL_GRAPH "  doubled = Add(roots, roots)", "doubled");
    press("e", "2");
    see("3 boxes, 2 with NaN or Inf");
    see_styled(GREEN "┌─── [^\n]*gaps:0");
    see_styled(RED "┌─▼─ [^\n]*doubled:0");
}

static void an_op_takes_the_room_that_its_name_leaves(void **state) {
    (void)state;
    start_graph("x = PlaceholderWithDefault([1.0,2], shape=(2))  a_longer_name_here = Neg(x)", "a_longer_name_here");
    see(" x:0 +PlaceholderWithDefault  ");
}

static void long_names_keep_what_tells_them_apart(void **state) {
    (void)state;
    SCOPED(text) graph = {0};
    text_add(&graph, "n0 = float32[1,2,3,2,1,2,3,1]{iota}");
    for (int i = 1; i <= 24; i++)
        text_printf(&graph, "  the_same_long_model/inverted_block_%d/depthwise_normalisation/statistics/Neg = Neg(n0)",
                    i);
    text_add(&graph, "  all = NoOp(");
    for (int i = 1; i <= 24; i++)
        text_printf(&graph, "^the_same_long_model/inverted_block_%d/depthwise_normalisation/statistics/Neg%s", i,
                    i < 24 ? "," : ")");
    const char *model = scratch_model("long.pb", text_string(&graph));
    static const char rows[] = "^ ?…[a-z_]*_2/.*Neg .* f32 \\[1,2,3,2,1,2,3,1\\] .*\n ?…[a-z_]*_3/.*Neg ";
    tmux_start(NULL, WORDS("run", model, "--target", "all", "-ex", "run"));
    see("run 1 │");
    press("F");
    see(rows);
    tmux_stop(state);
    tmux_start(NULL, WORDS("run", model, "--target", "all", "-ex", "run -n", "--ui", "readline"));
    see("gdbg \\(run 1\\)>");
    press("lt", "Enter");
    see(rows);
}

static void the_list_narrows_sorts_and_finds_bad_tensors(void **state) {
    (void)state;
    start_graph(SMALL_GRAPH, "all");
    see("7 tensors, 2 with NaN or Inf");
    see("[0-9] +gaps:0 +Sub +float32 \\[3,4\\] +---0\\+\\+\\+ +-6 to 5");
    press("e");
    see("^ logs:0 +float32 \\[3,4\\] += Log\\(counts\\)\n 1 -inf, 1 zero, 10 positive");
    press("e");
    see("^ roots:0 .*\n 6 nan, 1 zero, 5 positive");
    press("/", "s:");
    see("5 of 7 tensors");
    press("("); // no regex for now
    see("^/s:\\(");
    see("5 of 7 tensors");
    press("Enter");
    see("error: .*parenthesis");
    press("a", "S");
    see("7 tensors, 2 with NaN or Inf, by name");
    see("values\n.* block:0 .*\n.* counts:0 ");
    press("V");
    see("values\n.* words:0 .*\n.* roots:0 ");
    command("lt -f has_nan");
    see("1 of 7 tensors passes has_nan");
    press("Escape");
    see("^ 7 tensors");
    command("pt rots");
    see("Did you mean roots");
}

static void loops_and_scopes_are_one_row_until_opened(void **state) {
    (void)state;
    start_graph(
        "function goes_on(i: float32) more = Less(i, 50.0) return more\n"
        "function body(i: float32) next = Add(i, 1.0) odd = Reciprocal(Sub(i, 30.0)) kept = Identity(next, ^odd)"
        " return kept\n"
        "part/start = 0.0  part/same = Abs(part/start)\n"
        "loop = While(part/same, cond='goes_on', body='body')",
        "loop");
    see("▸ loop +loop +51 iterations .* nan/inf in 1");
    see_no("odd:0");
    press("e");
    see("^ odd:0 +float32 \\[\\] in body,? iteration 30");
    press("Left", "Left", "Left", "Left");
    see("▸ loop");
    press("z");
    see("▾ iteration 0 .*\n.* i:0");
    press("z");
    see("▸ part .*\n.*▸ loop");
    press("g", "Right");
    see("▾ part .*\n.* start:0 .*\n.* same:0");
}

static void the_grid_moves_through_any_axes(void **state) {
    (void)state;
    start_graph(SMALL_GRAPH, "all");
    command("pt block -r [5,6]");
    see("In \\[5,6\\]: 2 of 24 elements");
    see("^ 1 +4 +5 +6 +7$");
    see_styled("\033\\[7m[^ ]*5");
    press("j", "l", "]");
    see("^ \\[1,1,1\\] = 17");
    press("y"); // axis 0 down the rows
    see("\\[:,1,:\\] +axis 0 down, axis 2 across");
    see("^ 0 +4 +5 +6 +7\n 1 +16 +17 +18 +19$");
    command("@[-1,2,3]");
    see("^ \\[1,2,3\\] = 23");
    press("@", "2,0,0", "Enter");
    see("the index 2 is outside axis 0, whose size is 2");
    press("/", "^13$", "Enter");
    see("^ \\[1,0,1\\] = 13");
    command("pt words");
    see("\"bell\\\\x07\" +\"red\\\\x1b\\[31m\"");
    command("eval zeros([5000, 3000])");
    press("End", "$");
    see("^ \\[4999,2999\\] = 0");
}

static void the_graph_is_walked_with_the_arrows(void **state) {
    (void)state;
    start_graph(SMALL_GRAPH, "all");
    press("E", "v");
    see("in ┌─ gaps:0 .*\n +● +roots:0 .* 6 nan.*\n out └▸ \\^all");
    press("Left");
    see("gaps has 2 inputs and 1 consumer");
    press("Up", "Left");
    see("counts has 0 inputs and 2 consumers");
    press("Right"); // the way back, though `logs` comes first
    see("gaps has 2 inputs");
    press("i");
    see("^ ni -a -d -t gaps");
    press("<");
    see("gaps has 2 inputs");
    command("forward");
    see("^ ni -a -d -t gaps");
}

static void charts_have_keys_and_follow_the_size(void **state) {
    (void)state;
    start_graph(SMALL_GRAPH, "all");
    press("e", "H");
    see("^ hist logs:0");
    see("^ -inf +1 █");
    see_no("█{80}");
    resize(160, 24);
    see("█{80}");
    press("M");
    see("1 NaN or Inf, at \\[0,0\\]");
    press("T");
    see("^ trend logs:0");
    press("q", "q", "q");
    see("7 tensors");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        tmux_test(a_nan_hunt_ends_at_the_bad_element),
        tmux_test(an_onnx_list_is_folded_by_module),
        tmux_test(the_list_opens_on_layers),
        tmux_test(variables_show_gradients_changes_and_slots),
        tmux_test(a_reference_variable_opens_as_it_is_now),
        tmux_test(the_graph_draws_a_skip_connection),
        tmux_test(the_graph_shows_how_a_nan_spreads),
        tmux_test(an_op_takes_the_room_that_its_name_leaves),
        tmux_test(long_names_keep_what_tells_them_apart),
        tmux_test(the_list_narrows_sorts_and_finds_bad_tensors),
        tmux_test(loops_and_scopes_are_one_row_until_opened),
        tmux_test(the_grid_moves_through_any_axes),
        tmux_test(the_graph_is_walked_with_the_arrows),
        tmux_test(charts_have_keys_and_follow_the_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
