// `why` on dumps. tools/write_dump_fixtures.py says what TensorFlow's compute.
#include "tests/support/program.h"

#define FIXTURES "tests/dumps/tensorflow/"
#define ask(command, ...) json_at(gdbg_json(0, WORDS("inspect", __VA_ARGS__), WORDS(command)), "0")

static void a_tfdbg_dump_gives_the_element(void **state) {
    (void)state;
    json_t *answer = ask("why", FIXTURES "training");
    assert_json(answer, "node", "'loss/Log'");
    assert_json(answer, "run", "3");
    assert_json(answer, "index", "[0]");
    assert_json(answer, "operands", "[0]");
    assert_json(gdbg_json(0, WORDS("inspect", FIXTURES "training"), WORDS("goto 2", "why")), "1",
                "{'run':2,'covers':{'runs':[2,2]}}");
}

static void nodes_that_were_not_watched_are_bridged(void **state) {
    (void)state;
    json_t *answer = ask("why loop/Exit_1", FIXTURES "loop");
    assert_json(answer, "node", "'loop/square'");
    assert_json(answer, "index", "[]");
    assert_json(answer, "path.-1", "'loop/Exit_1'");
    answer = ask("why negated", FIXTURES "loop");
    assert_json(answer, "node", "'ratio'");
    assert_json(answer, "index", NULL);
}

static void an_edge_between_workers_is_followed(void **state) {
    (void)state;
    json_t *answer = ask("why", FIXTURES "workers/0", FIXTURES "workers/1");
    assert_json(answer, "node", "'root'");
    assert_json(answer, "operands", "[-9]");
    assert_contains(json_string_value(json_at(ask("why", FIXTURES "workers/0"), "cause")), "whose dump is not here");
}

static void debugger_v2_gives_the_node_and_the_users_line(void **state) {
    (void)state;
    const char *const *roots = WORDS(FIXTURES "v2/curt_health", FIXTURES "v2/concise_health", FIXTURES "v2/full_health",
                                     FIXTURES "v2/full_tensor");
    for (; *roots; roots++) {
        json_t *answer = ask("why", *roots);
        assert_json(answer, "node", "'logs'");
        assert_json(answer, "source.line", "9");
        assert_json(answer, "index", roots[1] ? NULL : "[0]");
        assert_contains(json_string_value(json_at(answer, "cause")), "log of 0");
    }
    assert_contains(gdbg_text(WORDS("inspect", FIXTURES "v2/full_health"), WORDS("why")), "only summaries");
    assert_contains(gdbg_text(WORDS("inspect", FIXTURES "v2/shape"), WORDS("why")), "does not say");
}

static void an_iterator_leads_into_its_map_function(void **state) {
    (void)state;
    json_t *answer = ask("why", FIXTURES "v2/pipeline");
    assert_json(answer, "node", "'shares'");
    assert_json(answer, "operands", "[0,0]");
    assert_json(answer, "bystanders", NULL);
}

#define TRAINED "run", model, "--init", "init", "--fetch", "out", "--target", "train", "--keep-dumps", "--dump-root"

// The first run puts NaN into w, with an op that has no output to dump.
static void a_variable_leads_to_an_earlier_dump(void **state) {
    (void)state;
    const char *model = scratch_model(
        "model.pb",
        "w = VarHandleOp(dtype=float32, shape=(), shared_name='w')  init = AssignVariableOp(w, 0.0)"
        "out = ReadVariableOp(w, dtype=float32)  ratio = RealDiv(out, out)  train = AssignAddVariableOp(w, ratio)");
    const char *all = scratch_path("all"), *last = scratch_path("last");
    gdbg_json(0, WORDS(TRAINED, all), WORDS("run", "run", "run"));
    gdbg_json(0, WORDS(TRAINED, last), WORDS("run -t 3"));
    json_t *answer = ask("why", all);
    assert_json(answer, "node", "'ratio'");
    assert_json(answer, "run", "1");
    answer = ask("why", last);
    assert_json(answer, "node", "'w'");
    assert_contains(json_string_value(json_at(answer, "cause")), "no dump shows the update");
}

static void a_reference_variable_is_read_after_its_update(void **state) {
    (void)state;
    const char *model =
        scratch_model("model.pb", "w = VariableV2(dtype=float32, shape=())  init = Assign(w, 0.0)"
                                  "root = Sqrt(-1.0)  train = AssignAdd(w, root)  out = Identity(w, ^train)");
    gdbg_json(0, WORDS(TRAINED, scratch_path("updated")), WORDS("run"));
    assert_json(ask("why", scratch_path("updated")), "path", "['root','train','w','out']");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tfdbg_dump_gives_the_element),
        cmocka_unit_test(nodes_that_were_not_watched_are_bridged),
        cmocka_unit_test(an_edge_between_workers_is_followed),
        cmocka_unit_test(debugger_v2_gives_the_node_and_the_users_line),
        cmocka_unit_test(an_iterator_leads_into_its_map_function),
        cmocka_unit_test(a_variable_leads_to_an_earlier_dump),
        cmocka_unit_test(a_reference_variable_is_read_after_its_update),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
