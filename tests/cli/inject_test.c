#include "tests/cli/stepped_models.h"

static void a_value_ahead_or_behind_reaches_the_fetch(void **state) {
    (void)state;
    dialogue(0, WORDS(CHAIN), {"invoke_stepper"}, {"inject b 1", "'node': 'x'"}, {"cont c", "'node': 'd'"},
             {"pt c", "'value': 10"}, {"inject a `a` * 2", "'node': 'd'"}, {"pt c", "'value': 19"},
             {"list", "'nodes.0.overridden': false, 'nodes.1.overridden': true"}, {"cont", "'fetches.0.value': 16"},
             {"inject x 0", "'fetches.0.value': 19"}, {"cont", "'run': 2, 'fetches.0.value': -3"});
}

static void a_bad_value_is_refused_at_once(void **state) {
    (void)state;
    dialogue(2, WORDS(LOOP), {"inject x 1", "'error.message': '~invoke_stepper'"}, {"invoke_stepper"},
             {"inject doubled [1,2]", "'error.message': '~has shape [], and the value has [2]'"},
             {"inject v [1,2]", "'error.message': '~has shape []'"}, {"inject i0 0.5", "'error.message': '~0.5'"},
             {"inject count 1", "'error.message': '~0 outputs'"}, {"inject handle 1", "'error.message': '~resource'"},
             {"inject dubled 1", "'error.suggestions.0': 'doubled'"}, {"cont", "'fetches.0.value': -8"});
}

static void in_a_loop_only_the_current_pass_changes(void **state) {
    (void)state;
    dialogue(0, WORDS(LOOP), {"tbreak doubled if iteration == 1"}, {"run"},
             {"inject current 10", "'node': 'doubled', 'iteration': 1"}, {"cont", "'fetches.0.value': -40"},
             {"pt v", "'value': -18"});
    dialogue(0, WORDS(CALLS), {"tbreak grown if iteration == 1"}, {"run"}, {"inject grown 0"},
             {"cont", "'fetches.0.value': 1"}, {"pt v", "'value': 6"});
}

static void in_a_function_only_the_current_call_changes(void **state) {
    (void)state;
    dialogue(0, WORDS(CALLS), {"break squared"}, {"run"}, {"cont"}, {"inject y 3"}, {"cont", "'fetches.0.value': 9"},
             {"pt first", "'value': 4"});
}

static void a_value_may_take_the_run_another_way(void **state) {
    (void)state;
    assert_contains(gdbg_text(WORDS(LOOP), WORDS("break flipped", "run", "inject i0 2")), "no longer comes");
    dialogue(0, WORDS(LOOP), {"break flipped"}, {"run"},
             {"inject i0 2", "'stopped': 'finished', 'fetches.0.value': 2"});
}

static void a_variable_that_was_just_read_still_reaches_its_consumer(void **state) {
    (void)state;
    static const char *const graphs[] = {
        RESOURCE_V "read = ReadVariableOp(v, dtype=float32)  out = Neg(read)",
        "v = VariableV2(dtype=float32, shape=())  init = Assign(v, 0.0)  read = Identity(v)  out = Neg(read)"};
    for (size_t i = 0; i < ARRAY_SIZE(graphs); i++) {
        dialogue(0, WORDS("run", scratch_model("read.pb", graphs[i]), "--init", "init", "--fetch", "out"),
                 {"break out"}, {"run"}, {"inject v 5", "'node': 'out'"}, {"inject v `v` + 1"},
                 {"cont", "'fetches.0.value': -6"}, {"inject v 7", "'fetches.0.value': -6"}, {"pt v", "'value': 7"},
                 {"exit"}, {"pt v", "'value': 0"});
    }
}

static void a_read_from_before_a_write_keeps_its_value(void **state) {
    (void)state;
    const char *model = scratch_model("stale.pb", RESOURCE_V "old = ReadVariableOp(v, dtype=float32) "
                                                             "out = Identity(old, ^AssignVariableOp(v, 1.0, ^old))");
    dialogue(0, WORDS("run", model, "--init", "init", "--fetch", "out"), {"break out"}, {"run"}, {"inject v 5"},
             {"cont", "'fetches.0.value': 0"}, {"pt v", "'value': 5"});
}

#define MISMATCH                                                                                    \
    "run",                                                                                          \
        scratch_model("mismatch.pb", RESOURCE_V "a = [1.0,2]  b = [1.0,2,3]  "                      \
                                                "sum = AddV2(a, b, ^AssignAddVariableOp(v, 1.0))"), \
        "--init", "init", "--fetch", "sum"

static void a_failed_op_can_be_mended(void **state) {
    (void)state;
    dialogue(3, WORDS(MISMATCH), {"run", "'error.node': 'sum'"}, {"info args", "'args.1.value': [1, 2, 3]"},
             {"step", "'error.node': 'sum'"}, {"inject b [10,20]", "'node': 'sum'"},
             {"cont", "'fetches.0.value': [11, 22]"}, {"pt v", "'value': 1"});
}

static void exit_after_a_failure_restores(void **state) {
    (void)state;
    dialogue(3, WORDS(MISMATCH), {"run", "'error.node': 'sum'"}, {"pt v", "'value': 1"}, {"exit", "'restored': ['v']"},
             {"pt v", "'value': 0"});
}

static void an_uninitialised_variable_can_be_given_a_value(void **state) {
    (void)state;
    const char *model = scratch_model("bare.pb", RESOURCE_V "out = ReadVariableOp(v, dtype=float32)");
    dialogue(3, WORDS("run", model, "--fetch", "out"), {"run", "'error.code': 'FailedPrecondition'"}, {"inject v 2"},
             {"cont", "'fetches.0.value': 2"});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_ahead_or_behind_reaches_the_fetch),
        cmocka_unit_test(a_bad_value_is_refused_at_once),
        cmocka_unit_test(in_a_loop_only_the_current_pass_changes),
        cmocka_unit_test(in_a_function_only_the_current_call_changes),
        cmocka_unit_test(a_value_may_take_the_run_another_way),
        cmocka_unit_test(a_variable_that_was_just_read_still_reaches_its_consumer),
        cmocka_unit_test(a_read_from_before_a_write_keeps_its_value),
        cmocka_unit_test(a_failed_op_can_be_mended),
        cmocka_unit_test(exit_after_a_failure_restores),
        cmocka_unit_test(an_uninitialised_variable_can_be_given_a_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
