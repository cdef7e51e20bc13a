// The views of the curses front end, through the real program in tmux.
#include "tests/ui/tmux.h"

#include "ui/curses/keys.h"

#define RED "38;5;197m(\033\\[[0-9;]*m)*"
#define GREEN "38;5;34m(\033\\[[0-9;]*m)*"
#define RED_BAR "\033\\[48;5;124m"

// `logs` is log(0), log(1), ... log(11), and `roots` has NaN wherever 5 - `counts` is negative.
#define SMALL_GRAPH                                                                                \
    "counts = float32[3,4]{iota}  logs = Log(counts)  five = 5.0  gaps = Sub(five, counts)"        \
    "  roots = Sqrt(gaps)  block = int32[2,3,4]{iota}  words = string[2]{'bell%07', 'red%1b[31m'}" \
    "  all = NoOp(^logs, ^roots, ^block, ^words)"

static void start_graph(const char *text, const char *target) {
    tmux_start(NULL, WORDS("run", scratch_model("model.pb", text), "--target", target, "-ex", "run"));
    see("run 1 │ MainThread │ finished");
}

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

// A signature's wrapper round a training step: two layers, a skip connection, gradients, and descent with momentum.
#define TRAINING_STEP                                                                                             \
    "function step(x: float32, w: resource, m: resource)"                                                         \
    "  net/dense/read = ReadVariableOp(w, dtype=float32)  net/dense/MatMul = MatMul(x, net/dense/read)"           \
    "  net/dense/Relu = Relu(net/dense/MatMul)  net/squash/Tanh = Tanh(net/dense/Relu)"                           \
    "  net/join/Add = Add(net/dense/Relu, net/squash/Tanh)  loss/Sum = Sum(net/join/Add, int32[2]{0, 1})"         \
    "  gradient_tape/net/dense/MatMul = MatMul(x, net/join/Add, transpose_a=true)"                                \
    "  sgd/update = ResourceApplyMomentum(w, m, 0.5, gradient_tape/net/dense/MatMul, 0.0, ^loss/Sum)"             \
    "  result = Identity(loss/Sum, ^sgd/update)  return result\n"                                                 \
    "function wrapper(x: float32, w: resource, m: resource)"                                                      \
    "  StatefulPartitionedCall = StatefulPartitionedCall(x, w, m, f='step', Tout=[float32])"                      \
    "  return StatefulPartitionedCall\n"                                                                          \
    "image = Placeholder(dtype=float32)  dense/kernel = VarHandleOp(dtype=float32, shape=(2,3), shared_name='w')" \
    "  sgd/momentum = VarHandleOp(dtype=float32, shape=(2,3), shared_name='m')"                                   \
    "  init = NoOp(^AssignVariableOp(dense/kernel, float32[2,3]{20, 20, 20, 20, 20, 20}),"                        \
    "              ^AssignVariableOp(sgd/momentum, float32[2,3]{0, 0, 0, 0, 0, 0}))"                              \
    "  out = StatefulPartitionedCall(image, dense/kernel, sgd/momentum, f='wrapper', Tout=[float32])"

// With [1,2] for an input, `dense` gives 60, `join` 61, and the gradient is 61 in its first row and 122 in its second.
static void start_training_step(void) {
    tmux_start(NULL, WORDS("run", scratch_model("step.pb", TRAINING_STEP), "--init", "init", "--fetch", "out", "--feed",
                           "image=[[1,2]]"));
    see("inputs +image:0 +float32 \\[1,2\\]\n +computes +out:0\n +variables +2");
    see("1 Tensors +2 Graph +8 Run +9 Variables$");
    press("r");
    see("run 1 │");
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

static void the_stepper_shows_variables_for_handles_and_offers_to_pass_them(void **state) {
    (void)state;
    SCOPED(text) graph = {0};
    for (int i = 0; i < 6; i++)
        text_printf(&graph, "v%d = VarHandleOp(dtype=float32, shape=(), shared_name='v%d')  ", i, i);
    text_add(&graph, "init = AssignVariableOp(v0, 7.5)  all = NoOp(^v0, ^v1, ^v2, ^v3, ^v4, ^v5)");
    tmux_start(NULL, WORDS("run", scratch_model("many.pb", text_string(&graph)), "--init", "init", "--target", "all"));
    see("nothing has run yet");
    press("s");
    see("5 variables come next");
    see(" v0 +VarHandleOp +float32 \\[\\] .* 7.5");
    press("Tab", "Enter");
    see("paused before all");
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

static void two_models_are_browsed_side_by_side(void **state) {
    (void)state;
    const char *a = scratch_model("a.pb", "x = Placeholder(dtype=float32)  y = Relu(x)  z = Square(y)");
    const char *b = scratch_model("b.pb", "x = Placeholder(dtype=float32)  y = Abs(x)  z = Square(y)");
    tmux_start(NULL, WORDS("diff", a, b, "--feed", "x=[1,-2,3,-4]", "--fetch", "z", "--ui", "curses"));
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
    see("y +Square +overflow in run 3");
    click("y(?= +Square +overflow)");
    see("run 3 │");
    see("^ inf$");
}

static void an_op_takes_the_room_that_its_name_leaves(void **state) {
    (void)state;
    start_graph("x = PlaceholderWithDefault([1.0,2], shape=(2))  a_longer_name_here = Neg(x)", "a_longer_name_here");
    see(" x:0 +PlaceholderWithDefault  ");
}

static void why_wraps_a_value_that_would_be_cut(void **state) {
    (void)state;
#define LONG_NAME \
    "encoder/layer_0/attention/self/query/projection/kernel/product/with/a/name/as/long/as/the/whole/row/is"
    start_graph(LONG_NAME " = [-1.25,4]  roots = Sqrt(Add(" LONG_NAME ", 0.0))", "roots");
    command("why roots");
    see("-1.25  \\(Const\\)");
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

static void quitting_asks_before_it_loses_a_long_history(void **state) {
    (void)state;
    tmux_start(NULL, WORDS(EXAMPLE, "-ex", "run -t 150"));
    see("run 150 │");
    press("q");
    see("loses the history of 150 runs. Quit anyway\\?");
    press("q"); // one too many is no answer
    see_no("Quit anyway");
    command("quit");
    see("Quit anyway");
    press("y");
    see_end(0);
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

static void stepping_marks_changes_and_exit_restores(void **state) {
    (void)state;
    const char *model = scratch_model("counter.pb", "v = VariableV2(dtype=float32, shape=())  init = Assign(v, 2.0)"
                                                    "  seven = 7.0  bump = AssignAdd(v, seven)  twice = Add(bump, bump)"
                                                    "  last = Neg(twice)");
    tmux_start(NULL, WORDS("run", model, "--init", "init", "--fetch", "last"));
    see("nothing has run yet");
    press("s", "n");
    see("paused before bump");
    see("▶ bump +AssignAdd +runs next");
    see("^   v +float32 \\[\\] +2.0");
    press("s");
    see("^ \\* v +float32 \\[\\] +9.0");
    press("u");
    see("paused before bump");
    see("^   v +float32 \\[\\] +2.0");
    press("G", "b");
    see("● +last");
    press("c");
    see("breakpoint before last");
    see("Inputs of last\n.* twice:0 +float32 \\[\\] +18.0");
    press("b");
    see_no("●");
    press("X");
    see("Put back:\n. +v \\(variable\\)");
    press("r");
    see("last:0 +float32 \\[\\] +-18.0"); // -32 if the variable had stayed at 9
}

static void a_failed_run_turns_the_title_red(void **state) {
    (void)state;
    tmux_start(NULL,
               WORDS("run", scratch_model("bad.pb", "a = [1,2]  b = [1,2,3]  sum = Add(a, b)"), "--fetch", "sum"));
    see("nothing has run yet");
    press("r");
    see("failed at sum");
    see("InvalidArgument at sum");
    see_styled(RED_BAR);
    press("3");
    see("▶ sum +Add +failed");
}

static void dumps_are_browsed_run_by_run(void **state) {
    (void)state;
    const char *root = scratch_path("kept");
    gdbg_text(WORDS(EXAMPLE, "--dump-root", root, "--keep-dumps"), WORDS("run", "run -f has_inf_or_nan"));
    tmux_start(NULL, WORDS("inspect", root));
    see("kept │ run 7 │ MainThread │ dump");
    press("e");
    see("^ loss/Log:0 .*\n 4 -inf");
    press("-");
    see("run 1 │");
    see("^ loss/Log:0 .*\n 18 negative");
    press("s");
    see("needs a model that runs");
    press("q");
    see_end(0);
}

static void output_threads_queues_and_profile_have_views(void **state) {
    (void)state;
    const char *model = scratch_meta_graph(
        "pipeline.meta",
        "queue = FIFOQueueV2(component_types=[int32], shapes=[()], capacity=4)  fill = QueueEnqueueV2(queue, 41)"
        "  shut = QueueCloseV2(queue)  item = QueueDequeueV2(queue, component_types=[int32])"
        "  said = Print(item, item, message='got%1b ')",
        WORDS("queue shut fill"));
    tmux_start(NULL, WORDS("run", model, "--fetch", "said"));
    see("nothing has run yet");
    press("r");
    see("4 Output•");
    press("4");
    see("got\\\\x1b \\[41\\]");
    see_no("•");
    press("5");
    see("QueueRunnerThread-queue-fill");
    press("6");
    see("queue \\(FIFOQueueV2\\) +[0-4] of 4");
    press("P", "7");
    see("Profile of run 2");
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

static void pages_are_searched_paged_and_followed(void **state) {
    (void)state;
    tmux_start(NULL, WORDS(EXAMPLE));
    see("nothing has run yet");
    press("?");
    see("^.Everywhere");
    press("NPage");
    see(" 21/[0-9]+ ");
    press("/", "plane", "Enter");
    see("▌ \\] +To the next plane");
    press("n");
    see("▌ \\[ +To the plane before");
    press("N", "N"); // round the top, to the last
    see("▌ z +Choose the axis");
    press("q");
    command("li loss/Log");
    see("output/Softmax");
    press("/", "softmax", "Enter", "Enter");
    see("^ ni output/Softmax");
}

static void the_mouse_points_follows_and_scrolls(void **state) {
    (void)state;
    tmux_start(NULL, WORDS(EXAMPLE));
    click("run(?= +run once)");
    see("plumbing is hidden");
    press(".", "F", "g");
    see(" 1/94");
    mouse(WHEEL_DOWN, 5, 5);
    see(" 4/94");
    mouse(WHEEL_UP, 5, 5);
    see(" 1/94");
    click("labels:0");
    see("^ labels:0 +float32 \\[6,3\\] +=");
    click("labels:0");
    see("^ \\[0,0\\] = ");
    click("◂");
    click("(?<=\\()labels/input");
    see("^ ni labels/input");
    click("Tensors");
    click("dtype, shape");
    see("94 tensors, by size +1/94");
    click("dtype, shape");
    see("by size, reversed");
    click("▾");
    see(" 4/94");
    click("keys$");
    see("In the tensor list");
    press("m");
    see_modes("mouse 0");
}

static void the_command_line_edits_completes_and_remembers(void **state) {
    (void)state;
    start_graph(SMALL_GRAPH, "all");
    press(":", "pt ro", "Tab");
    see("^:pt roots");
    press("C-a", "DC", "DC", "ni", "Enter");
    see("^ ni roots");
    command("version");
    see("^ gdbg [0-9]");
    press(":", "n", "Up");
    see("^:ni roots");
    press("C-e", "C-u", "l", "Tab");
    see("list_inputs +list_outputs");
    press("Escape");
    see("\\? keys");
}

// Whatever is pressed, it must still answer; under the sanitizers this finds stale listings.
static void any_keys_leave_it_standing(void **state) {
    (void)state;
    static const char *const names[] = {"Up", "Down", "Left", "Right", "Enter", "Tab", "BTab", "NPage", "PPage", "End"};
    static const char characters[] = "<>d123456789?vgGeEnNpwHMTiIObrRWCP-+sofcuUXSVF.za0$[]xy";
    static char letters[sizeof characters][2];
    const char *keys[400] = {0};
    unsigned seed = 5;
    for (size_t i = 0; i + 1 < ARRAY_SIZE(keys); i++) {
        size_t choice = (size_t)rand_r(&seed) % (3 * ARRAY_SIZE(names) + strlen(characters));
        if (choice < strlen(characters)) letters[choice][0] = characters[choice];
        keys[i] = choice < strlen(characters) ? letters[choice] : names[choice % ARRAY_SIZE(names)];
    }
    tmux_start(NULL, WORDS(EXAMPLE, "--runs", "9"));
    see("nothing has run yet");
    tmux_press(keys);
    press("Q", "Q"); // it asks first if the runs took long
    see_end(0);
}

static void no_key_has_two_meanings_in_a_view(void **state) {
    (void)state;
    for (enum request request = 1; request < REQUEST_FOLLOW; request++) {
        const struct key_binding *binding = &bindings[request];
        assert_true(binding->group && binding->hint && binding->help);
        char names[32], *rest = names;
        snprintf(names, sizeof names, "%s", binding->keys);
        while (rest) assert_int_equal(keys_look_up(strsep(&rest, " "), binding->group), request);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        tmux_test(a_nan_hunt_ends_at_the_bad_element),
        tmux_test(an_onnx_list_is_folded_by_module),
        tmux_test(the_list_opens_on_layers),
        tmux_test(variables_show_gradients_changes_and_slots),
        tmux_test(a_reference_variable_opens_as_it_is_now),
        tmux_test(the_stepper_shows_variables_for_handles_and_offers_to_pass_them),
        tmux_test(the_graph_draws_a_skip_connection),
        tmux_test(the_graph_shows_how_a_nan_spreads),
        tmux_test(one_key_hunts_past_what_is_harmless),
        tmux_test(a_finding_of_check_opens_its_tensor),
        tmux_test(two_models_are_browsed_side_by_side),
        tmux_test(a_row_of_precision_opens_its_tensor),
        tmux_test(a_row_of_precision_opens_the_run_that_fails),
        tmux_test(an_op_takes_the_room_that_its_name_leaves),
        tmux_test(why_wraps_a_value_that_would_be_cut),
        tmux_test(long_names_keep_what_tells_them_apart),
        tmux_test(quitting_asks_before_it_loses_a_long_history),
        tmux_test(the_list_narrows_sorts_and_finds_bad_tensors),
        tmux_test(loops_and_scopes_are_one_row_until_opened),
        tmux_test(the_grid_moves_through_any_axes),
        tmux_test(the_graph_is_walked_with_the_arrows),
        tmux_test(stepping_marks_changes_and_exit_restores),
        tmux_test(a_failed_run_turns_the_title_red),
        tmux_test(dumps_are_browsed_run_by_run),
        tmux_test(output_threads_queues_and_profile_have_views),
        tmux_test(charts_have_keys_and_follow_the_size),
        tmux_test(pages_are_searched_paged_and_followed),
        tmux_test(the_mouse_points_follows_and_scrolls),
        tmux_test(the_command_line_edits_completes_and_remembers),
        tmux_test(any_keys_leave_it_standing),
        cmocka_unit_test(no_key_has_two_meanings_in_a_view),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
