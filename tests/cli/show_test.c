#include "tests/support/program.h"

static void a_training_graph_shows_its_ends_and_variables(void **state) {
    (void)state;
    json_t *shown = gdbg_json(0, WORDS("show", EXAMPLE_MODEL), NULL);
    assert_json(shown, "0.inputs.0.name", "'x:0'");
    assert_json(shown, "0.inputs.0.shape", "[-1, 4]");
    assert_json(shown, "0.inputs.0.has_default", "true");
    assert_json(shown, "0.outputs.0.name", "'loss:0'");
    assert_json(shown, "0.training", "'train'");
    assert_json(shown, "0.variables.0",
                "{'name': 'hidden/weights', 'op': 'VariableV2', 'dtype': 'float32', 'shape': [4, 8]}");
    assert_json(shown, "0.ops.ApplyGradientDescent", "4");
    assert_json(shown, "0.unsupported", "[]");
    assert_contains(gdbg_text(WORDS("show", EXAMPLE_MODEL), NULL), "Variables: 4, with 67 elements");
}

static void queues_come_with_their_runners(void **state) {
    (void)state;
    const char *model = scratch_meta_graph("queue.meta",
                                           "q = FIFOQueueV2(component_types=[int32], shapes=[(2)], capacity=5) "
                                           "fill = QueueEnqueueV2(q, [1,2])  close = QueueCloseV2(q) "
                                           "out = QueueDequeueV2(q, component_types=[int32])",
                                           WORDS("q close fill fill"));
    assert_json(gdbg_json(0, WORDS("show", model), NULL), "0.queues",
                "[{'name': 'q', 'op': 'FIFOQueueV2', 'capacity': 5, 'threads': 2, "
                "'components': [{'dtype': 'int32', 'shape': [2]}]}]");
}

static void missing_ops_are_named_with_whether_they_matter(void **state) {
    (void)state;
    const char *needed = scratch_model("needed.pb", "odd = NoSuchOp(1.0)  y = Neg(odd, T=float32)");
    json_t *shown = gdbg_json(0, WORDS("show", needed), NULL);
    assert_json(shown, "0.unsupported.0.op", "'NoSuchOp'");
    assert_json(shown, "0.unsupported.0.node", "'odd'");
    assert_json(shown, "0.outputs_need_unsupported", "true");
    assert_contains(gdbg_text(WORDS("show", needed), NULL), "--feed odd:0=");

    const char *spare =
        scratch_model("spare.pb", "function unused(x: float32) odd = NoSuchOp(x) return x  y = Neg(1.0)");
    shown = gdbg_json(0, WORDS("show", spare), NULL);
    assert_json(shown, "0.unsupported.0.function", "'unused'");
    assert_json(shown, "0.outputs_need_unsupported", "false");
}

static void the_events_file_holds_the_same_model(void **state) {
    (void)state;
    const char *folder = scratch_path("logs/new");
    json_t *shown = gdbg_json(0, WORDS("show", EXAMPLE_MODEL, "--events", folder), NULL);
    assert_contains(json_string_value(json_at(shown, "0.events")), "logs/new/events.out.tfevents.");
    json_t *original = gdbg_json(0, WORDS("run", EXAMPLE_MODEL), NULL),
           *copy = gdbg_json(0, WORDS("run", folder), NULL);
    assert_true(json_equal(original, copy));
}

static void bad_paths_are_named(void **state) {
    (void)state;
    json_t *shown = gdbg_json(2, WORDS("show", "no/such/model.pb"), NULL);
    assert_contains(json_string_value(json_at(shown, "0.error.message")), "no/such/model.pb");
    shown = gdbg_json(2, WORDS("show", EXAMPLE_MODEL, "--events", scratch_file("taken", "")), NULL);
    assert_contains(json_string_value(json_at(shown, "0.error.message")), "--events");
}

static void show_always_says_whether_the_outputs_need_a_missing_op(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"function unused(a: float32) b = PyFunc(a, token='f', Tout=[float32]) return b "
         "x = Placeholder(dtype=float32)  y = Neg(x)",
         "The outputs need none of them."},
        {"x = Placeholder(dtype=float32)  y = Neg(PyFunc(x, token='f', Tout=[float32]))", "the run needs ops"},
        {"x = Placeholder(dtype=float32)  p = Placeholder(dtype=bool)  s = Switch(x, p) "
         "m = Merge(s:0, PyFunc(s:1, token='f', Tout=[float32]))  y = Neg(m:0)",
         "The outputs may need some of them"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_contains(program_run(WORDS("show", scratch_model("lacking.pb", cases[i][0])), NULL).out, cases[i][1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(show_always_says_whether_the_outputs_need_a_missing_op),
        cmocka_unit_test(a_training_graph_shows_its_ends_and_variables),
        cmocka_unit_test(queues_come_with_their_runners),
        cmocka_unit_test(missing_ops_are_named_with_whether_they_matter),
        cmocka_unit_test(the_events_file_holds_the_same_model),
        cmocka_unit_test(bad_paths_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
