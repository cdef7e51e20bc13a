// Commands that take and give a model's own terms: its keys, functions, variables and ops.
#include "tests/cli/stepped_models.h"

#include "base/file.h"
#include "base/text.h"

// Its function `step` gives sum(log(x - 1)) as output_0.
#define LOGS(feed) "run", "tests/dumps/tensorflow/saved_model", "--feed", feed
#define COUNTED_GRAPH                                                                                          \
    "function bump(handle: resource) read = ReadVariableOp(handle, dtype=float32) "                            \
    "    add = AssignAddVariableOp(handle, [0.0, 1.0, -4.0], ^read)  return read, ^add "                       \
    "v = VarHandleOp(dtype=float32, shape=(3), shared_name='v')  init = AssignVariableOp(v, [1.0, 2.0, 3.0]) " \
    "out = StatefulPartitionedCall(v, f='bump') "
// v is [1, 2 + n, 3 - 4n] after run n, and `out` is v before it.
#define COUNTED "run", scratch_model("counted.pb", COUNTED_GRAPH), "--init", "init", "--fetch", "out"

static void outputs_go_by_their_keys(void **state) {
    (void)state;
    dialogue(0, WORDS(LOGS("x=[2,2,2]")), {"run", "'fetches.0.key': 'output_0', 'fetches.0.name': 'PartitionedCall:0'"},
             {"pf x", "'key': 'x'"}, {"pt logs", "'key': null"}, {"trend output_0", "'key': 'output_0'"});
    const char *text = gdbg_text(WORDS(LOGS("x=[0,2,2]")), WORDS("run -n", "why", "trend output_0"));
    assert_contains(text, "\n  output_0  float32 []  nan");
    assert_contains(text, "\noutput_0 holds NaN in run 1.");
    assert_contains(text, "\noutput_0 in run 1");
    assert_contains(gdbg_text(WORDS(LOGS("x=[2,2,2]")), WORDS("ri")), "fetches  output_0  (PartitionedCall:0)");
}

static void functions_go_by_their_own_names(void **state) {
    (void)state;
    const char *text = gdbg_text(WORDS(LOGS("x=[0,2,2]")), WORDS("run -n", "why", "break step/logs", "run", "bt"));
    assert_contains(text, "logs (Log) in step: ");
    assert_contains(text, "#0  logs (Log) in step\n");
    assert_null(strstr(text, "__inference"));
    dialogue(0, WORDS(LOGS("x=[2,2,2]")), {"run"}, {"pt step/total", "'function': '~__inference_step_', 'value': 0"});

    const char *numbered = scratch_model("numbered.pb", "function __inference_f_12(x: float32) y = Neg(x) return y "
                                                        "out = PartitionedCall(2.0, f='__inference_f_12')");
    assert_contains(gdbg_text(WORDS("run", numbered, "--fetch", "out"), WORDS("run", "why __inference_f_12/y:0")),
                    "\ny:0 in f holds no NaN or Inf in run 1.");

    const char *twins = scratch_model("twins.pb", "function f_1(x: float32) y = Neg(x) return y "
                                                  "function f_2(x: float32) y = Abs(x) return y "
                                                  "out = PartitionedCall(PartitionedCall(2.0, f='f_1'), f='f_2')");
    text = gdbg_text(WORDS("run", twins, "--fetch", "out"), WORDS("run -n", "pt f_1/y", "pt f_2/y"));
    assert_contains(text, "y:0 in f_1  Neg");
    assert_contains(text, "y:0 in f_2  Abs");
}

static void a_word_after_lt_is_a_filter_an_op_or_part_of_a_name(void **state) {
    (void)state;
    const char *model =
        scratch_model("words.pb", "x = -1.0  first = Relu(x)  after_Relu = Log(x)  out = AddV2(first, after_Relu)");
    dialogue(0, WORDS("run", model, "--fetch", "out"), {"run"},
             {"lt Relu", "'tensors.0.name': 'first:0', 'tensors.1': null"},
             {"lt relu", "'tensors.0.name': 'first:0', 'tensors.1.name': 'after_Relu:0', 'tensors.2': null"},
             {"lt has_nan", "'tensors.0.name': 'after_Relu:0', 'tensors.1.name': 'out:0'"},
             {"lt relu -f has_nan", "'tensors.0.name': 'after_Relu:0', 'tensors.1': null"},
             {"lt ^(out|x)$ -r", "'tensors.0.name': 'out:0', 'tensors.1.name': 'x:0', 'tensors.2': null"},
             {"lt *irs*", "'tensors.0.name': 'first:0', 'tensors.1': null"}, {"lt nothing(", "'tensors': []"});
}

static void a_layer_after_lt_leaves_out_its_namesakes(void **state) {
    (void)state;
    const char *model = scratch_model("namesakes.pb", "net/conv/y = Neg(1.0)  net/conv_bn/y = Abs(net/conv/y)");
    dialogue(0, WORDS("run", model, "--fetch", "net/conv_bn/y"), {"run"},
             {"lt conv", "'tensors.0.name': 'net/conv/y:0', 'tensors.1': null"},
             {"lt onv", "'tensors.1.name': 'net/conv_bn/y:0'"});
}

static void run_sums_up_by_layer(void **state) {
    (void)state;
    const char *text = gdbg_text(WORDS(EXAMPLE), WORDS("run"));
    static const char *const rows[] = {"\nforward ", "\n  hidden ", "\n  output ", "\ngradients ", "\noptimizer "};
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) assert_contains(text, rows[i]);
    assert_null(strstr(text, "ApplyGradientDescent"));

    // Of 40 layers that each double their input, the one numbered 20 takes the log of 0.
    SCOPED(text) graph = {0};
    text_add(&graph, "layer0/y = Abs(Neg([0.0, 1.0])) ");
    for (int i = 1; i < 40; i++) {
        text_printf(&graph, "layer%d/sum = AddV2(layer%d/y, layer%d/y)  layer%d/y = %s(layer%d/sum) ", i, i - 1, i - 1,
                    i, i == 20 ? "Log" : "Abs", i);
    }
    text = gdbg_text(WORDS("run", scratch_model("deep.pb", graph.data), "--fetch", "layer39/y"), WORDS("run"));
    static const char *const shown[] = {
        "\nlayer3 ",  "\n... 15 more ",          "\nlayer19 ", "\nlayer20 ", "\n... 14 more ",
        "\nlayer35 ", "The first is layer20/y:0"};
    for (size_t i = 0; i < ARRAY_SIZE(shown); i++) assert_contains(text, shown[i]);
    assert_contains(text, "0 to 262144"); // 2 to the power of 18, at the end of the first stretch
}

static void a_runners_tensor_points_to_the_thread_filter(void **state) {
    (void)state;
    dialogue(2, WORDS(PIPELINE(9)), {"run"}, {"pt negated", "'error.message': '~" MOVER ", which runs unwatched'"},
             {"trend negated", "'error.message': '~--thread-filter'"},
             {"eval `number`", "'error.message': '~--thread-filter'"});
    dialogue(2, WORDS(PIPELINE(9), "--thread-filter", "Main|Queue"), {"run"},
             {"pt negated", "'error.message': '~`thread 3` browses'"}, {"thread 3"},
             {"pt -n 1 negated", "'value': -1"});
}

static void a_watchpoint_shows_what_changed(void **state) {
    (void)state;
    dialogue(0, WORDS(COUNTED), {"watch v"},
             {"run", "'change.old.value': [1,2,3], 'change.new.value': [1,3,-1], 'change.changed': 2, "
                     "'change.index': [2], 'change.max_abs_diff': 4"});
    assert_contains(gdbg_text(WORDS(COUNTED), WORDS("watch v", "run")),
                    "2 of 3 changed; most at [2], from 3.0 to -1.0");
}

static void a_variable_and_its_handles_are_operands(void **state) {
    (void)state;
    const char *root = scratch_path("counted");
    dialogue(0, WORDS(COUNTED, "--dump-root", root, "--keep-dumps"), {"run"}, {"run"},
             {"pt -n 0 v:0", "'name': 'v:0', 'value': [1,4,-5]"}, {"pt handle[1:]", "'value': [4,-5]"},
             {"hist -n 0 v", "'min': -5"}, {"heat bump/handle", "'max': 4"},
             {"eval sum(`handle` * `v`)", "'value': 42"}, {"trend v[2]", "'points.0.value': -1, 'points.1.value': -5"},
             {"trend handle[2]", "'points.0.value': 3, 'points.1.value': -1"});
    // A dump has it as the run read it.
    dialogue(0, WORDS("inspect", root), {"pt v", "'name': 'read:0', 'value': [1,3,-1]"}, {"hist v", "'min': -1"},
             {"eval `v`[1]", "'value': 3"}, {"trend v[2]", "'points.0.value': 3, 'points.1.value': -1"},
             {"trend sum(`v` + `out`)", "'points.0.value': 12, 'points.1.value': 6"});
}

static void a_trend_takes_an_expression(void **state) {
    (void)state;
    dialogue(2, WORDS(COUNTED), {"run -n -t 3"},
             {"trend sum(`v` > 0) + `out`[1] -f 2", "'expression': 'sum(`v` > 0) + `out`[1]', 'over': 'runs', "
                                                    "'points.0.run': 2, 'points.0.value': 5, 'points.1.value': 6"},
             {"trend -`v`", "'points.2.min': -5, 'points.2.max': 9"},
             {"trend sum(v)", "'error.message': '~backquotes'"},
             {"trend `v` + `w`", "'error.message': '~no node named'"}, {"trend `v`[7]", "'error.message': '~7'"},
             {"pt v", "'value': [1,5,-9]"});
    // `flipped` is computed in the second of three passes only, and `x` before the loop.
    dialogue(0, WORDS(LOOP), {"run"},
             {"trend `doubled` - `current` + `x`", "'over': 'passes', 'points.0.value': 2, 'points.1.value': 3, "
                                                   "'points.2.value': -3, 'points.3': null"},
             {"trend `doubled` * `flipped`", "'points.0.pass': 1, 'points.0.value': -16, 'points.1': null"},
             {"trend `doubled[1]` + `out`", "'over': 'runs', 'points.0.value': -4"});
    const char *file = scratch_path("trend.txt");
    char line[512];
    snprintf(line, sizeof line, "trend out > %s", file);
    gdbg_text(WORDS(COUNTED), WORDS("run -n", line));
    assert_true(path_exists(file));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outputs_go_by_their_keys),
        cmocka_unit_test(functions_go_by_their_own_names),
        cmocka_unit_test(a_word_after_lt_is_a_filter_an_op_or_part_of_a_name),
        cmocka_unit_test(a_layer_after_lt_leaves_out_its_namesakes),
        cmocka_unit_test(run_sums_up_by_layer),
        cmocka_unit_test(a_runners_tensor_points_to_the_thread_filter),
        cmocka_unit_test(a_watchpoint_shows_what_changed),
        cmocka_unit_test(a_variable_and_its_handles_are_operands),
        cmocka_unit_test(a_trend_takes_an_expression),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
