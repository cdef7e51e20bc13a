// `gdbg reduce`. What it writes is opened again, and must show the fault.
#include "base/file.h"
#include "runtime/graph/source.h"
#include "runtime/import/load.h"
#include "tests/cli/stepped_models.h"

#include <sys/stat.h>

#define TRAINING EXAMPLE_MODEL, "--init", "init", "--fetch", "loss", "--target", "train"

static const char *folder;

static const char *new_folder(void) {
    static int count;
    char name[32];
    snprintf(name, sizeof name, "small%d", count++);
    return folder = scratch_path(name);
}

#define reduce(status, text, ...)                                                                                    \
    json_at(gdbg_json(status, WORDS("reduce", scratch_model("model", text), "-o", new_folder(), __VA_ARGS__), NULL), \
            "0")
#define why_again(status) json_at(gdbg_json(status, WORDS("why", folder), NULL), "0")
#define shown() json_at(gdbg_json(0, WORDS("show", folder), NULL), "0")

static const char *message_of(const json_t *reply) { return json_string_value(json_at(reply, "error.message")); }

// A shell command that fails if gdbg, given those words after the candidate, prints that pattern.
static const char *fails_if_gdbg_says(const char *words, const char *pattern) {
    static char command[1024];
    snprintf(command, sizeof command, "! '%s' %s {} --batch --json | grep -q '%s'", program_path(), words, pattern);
    return command;
}

static void training_comes_down_to_one_element_of_one_op(void **state) {
    (void)state;
    json_t *whole = gdbg_json(1, WORDS("why", TRAINING), NULL);
    json_t *small = gdbg_json(0, WORDS("reduce", TRAINING, "-o", new_folder()), NULL);
    assert_json(small, "0.nodes", "2");
    assert_json(small, "0.runs", "1");
    json_t *why = why_again(1);
    assert_json(why, "node", "'loss/Log'");
    assert_json(why, "operands", "[0]");
    assert_true(json_equal(json_at(why, "step"), json_at(whole, "0.run")));
    assert_json(shown(), "inputs.0.shape", "[1, 1]");
    struct stat info;
    assert_int_equal(stat(folder, &info), 0);
    assert_int_equal(info.st_mode & 0777, 0700);
}

static void a_fault_is_cut_out_of_calls_and_loops(void **state) {
    (void)state;
    static const char *const models[] = {
        "function more(i: int32, a: float32) return Less(i, 4) "
        "function inner(y: float32) root = Sqrt(y) return root "
        "function body(i: int32, a: float32) return AddV2(i, 1), Sub(PartitionedCall(a, f='inner'), 1.5) "
        "loop = While(0, [81.0, 4.0, 100.0], cond='more', body='body')  out = Identity(loop:1)",

        "opset 17  local my.Root(y) root = Sqrt(y) return root "
        "function body(i: int64[], c: bool[], a: float32[3]) return c, Sub(my.Root(a), 1.5) "
        "out = Loop(4, true, [81.0, 4.0, 100.0], body='body')  return out"};
    for (size_t i = 0; i < ARRAY_SIZE(models); i++) {
        assert_json(reduce(0, models[i], "--fetch", "out"), "op", "'Sqrt'");
        json_t *why = why_again(1);
        assert_json(why, "node", "'root'");
        assert_json(why, "function", NULL);
        assert_json(why, "index", "[0]");
        assert_json(shown(), "functions", "0");
    }
}

static void hidden_harm_keeps_what_hides_it(void **state) {
    (void)state;
    json_t *small =
        reduce(0, "maker = Sqrt(Neg(float32[2,2]{-4,-9,-1,2}))  hider = ArgMax(Tanh(Exp(maker)), 1)  out = Neg(hider)",
               "--fetch", "out");
    assert_json(small, "nodes", "4"); // the input, the root, the axis and the ArgMax
    json_t *why = why_again(1);
    assert_json(why, "node", "'maker'");
    assert_json(why, "harm.node", "'hider'");
}

static void skipped_steps_come_down_to_their_origin(void **state) {
    (void)state;
    const char *model = scratch_model("model", "w = VariableV2(dtype=float32, shape=(2))  init = Assign(w, [1.0,1])  x "
                                               "= Placeholder(dtype=float32)  slope = Sqrt(x) "
                                               "step = AssignSub(w, SelectV2(All(IsFinite(slope), 0), slope, 0.0))");
    assert_contains(gdbg_text(WORDS("reduce", model, "--init", "init", "--target", "step", "--runs", "30", "--feed",
                                    "x=[1, -1]", "-o", new_folder()),
                              NULL),
                    "takes the whole program to show");
    assert_json(why_again(1), "node", "'slope'");
}

static void a_mask_keeps_the_softmax_that_it_spoils(void **state) {
    (void)state;
    reduce(0,
           "opset 17  mask = -inf  masked = Where(bool[2,2]{true,false,false,false}, float32[2,2]{1,2,3,4}, mask) "
           "weights = Softmax(masked)  out = Neg(weights)  return out",
           "--fetch", "out");
    assert_contains(json_string_value(json_at(why_again(1), "cause")), "masks the whole row weights");
}

static void a_failure_keeps_its_numbers(void **state) {
    (void)state;
    reduce(0,
           "ids = Placeholder(dtype=int32)  shifted = AddV2(ids, 1)  rows = GatherV2(float32[5,8]{1}, shifted, 0)  out "
           "= Tanh(rows)",
           "--feed", "ids=[0, 1, 4, 2]", "--fetch", "out");
    json_t *why = why_again(3);
    assert_json(why, "error.node", "'rows'");
    assert_json(why, "error.origin", "'shifted'");
    assert_contains(message_of(why), "indices[0] is 5, which is not in [0, 5)");
}

static void an_update_keeps_its_variable(void **state) {
    (void)state;
    reduce(0,
           "v = VarHandleOp(dtype=float32, shape=(3), shared_name='v')  init = AssignVariableOp(v, [1.0, 2e38, 3.0]) "
           "add = AssignAddVariableOp(v, [1.0, 5e37, 1.0])",
           "--init", "init", "--target", "add", "--runs", "9");
    json_t *why = why_again(1);
    assert_json(why, "node", "'add'");
    assert_json(why, "step", "3");
    assert_json(shown(), "variables.0.shape", "[1]");
}

static void a_capture_keeps_its_steps(void **state) {
    (void)state;
    gdbg_json(0, WORDS("reduce", "tests/formats/fixtures/capture_1", "-o", new_folder()), NULL);
    assert_json(why_again(1), "step", "14");
}

static void source_lines_are_kept(void **state) {
    (void)state;
    static const char *const models[] = {"tests/formats/onnx/traced.onnx", "tests/dumps/tensorflow/saved_model"};
    for (size_t i = 0; i < ARRAY_SIZE(models); i++) {
        gdbg_json(0,
                  WORDS("reduce", models[i], "-o", new_folder(), "--check", fails_if_gdbg_says("run -ex ls", "\\.py")),
                  NULL);
        AUTO(model) model = NULL;
        assert_ok(model_load(folder, NULL, &model));
        assert_true(model->source_files.count > 0);
        assert_true(model->nodes.count <= 3);
    }
}

static void a_command_decides_in_place_of_why(void **state) {
    (void)state;
    // No NaN here. `grown` is 7 in the third pass of the loop.
    json_t *small = reduce(0, CALLS_GRAPH, "--init", "init", "--fetch", "out", "--runs", "3", "--check",
                           fails_if_gdbg_says("run -ex run -ex lt", "\"op\": \"AddV2\"[^}]*\"max\": 7"));
    assert_json(small, "runs", "1");
    assert_json(small, "nodes", "3");
    assert_json(gdbg_json(0, WORDS("run", folder), NULL), "0.fetches.0.value", "7");

    // This one needs a second run.
    small = reduce(0, LOOP_GRAPH, "--init", "init", "--fetch", "out", "--runs", "6", "--check",
                   fails_if_gdbg_says("run", "\"run\": [2-6]"));
    assert_json(small, "runs", "2");
}

static void interrupting_keeps_the_best_so_far(void **state) {
    (void)state;
    // The first candidate fails the check. The second interrupts gdbg, and would then take long.
    SCOPED(text) command = {0};
    text_printf(&command, "test -d {} && mkdir '%s' && exit 1; kill -INT $PPID; sleep 100", scratch_path("seen"));
    json_t *small = reduce(130, CHAIN_GRAPH, "--fetch", "d", "--check", command.data);
    assert_json(small, "nodes", "5");
    assert_json(gdbg_json(0, WORDS("run", folder), NULL), "0.fetches.0.value", "-3");
}

static void what_cannot_be_reduced_is_refused_and_leaves_nothing(void **state) {
    (void)state;
    assert_contains(message_of(reduce(2, CHAIN_GRAPH, "--fetch", "d")), "nothing to reduce");
    assert_false(path_exists(folder));
    assert_contains(message_of(reduce(2, CHAIN_GRAPH, "--check", "test -d {}")), "must fail for the whole program");
    assert_contains(message_of(reduce(2, CHAIN_GRAPH, "--check", "/no/such/program {}")), "cannot be run");
    assert_contains(message_of(reduce(2, CHAIN_GRAPH, "--check", "false")), "needs a {}");
    assert_contains(
        message_of(reduce(2, "q = FIFOQueueV2(" QUEUE_OF_INTS ")  out = QueueDequeueV2(q, " QUEUE_OF_INTS ")",
                          "--fetch", "out")),
        "lies in the queues");
    assert_false(path_exists(folder));
    assert_contains(message_of(json_at(gdbg_json(2, WORDS("reduce", EXAMPLE_MODEL), NULL), "0")), "-o DIR");
    assert_contains(
        message_of(json_at(gdbg_json(2, WORDS("reduce", EXAMPLE_MODEL, "-o", scratch_path(".")), NULL), "0")),
        "is not empty");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(training_comes_down_to_one_element_of_one_op),
        cmocka_unit_test(a_fault_is_cut_out_of_calls_and_loops),
        cmocka_unit_test(hidden_harm_keeps_what_hides_it),
        cmocka_unit_test(skipped_steps_come_down_to_their_origin),
        cmocka_unit_test(a_mask_keeps_the_softmax_that_it_spoils),
        cmocka_unit_test(a_failure_keeps_its_numbers),
        cmocka_unit_test(an_update_keeps_its_variable),
        cmocka_unit_test(a_capture_keeps_its_steps),
        cmocka_unit_test(source_lines_are_kept),
        cmocka_unit_test(a_command_decides_in_place_of_why),
        cmocka_unit_test(interrupting_keeps_the_best_so_far),
        cmocka_unit_test(what_cannot_be_reduced_is_refused_and_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
