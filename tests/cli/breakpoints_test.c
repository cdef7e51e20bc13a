#include "tests/cli/stepped_models.h"

static void places_are_names_regexes_or_ops(void **state) {
    (void)state;
    dialogue(0, WORDS(CHAIN), {"break x"}, {"break /^[bc]/", "'breakpoint': 2, 'nodes': 2"}, {"break --op Sub"},
             {"run", "'stopped': 'breakpoint', 'breakpoint': 1, 'node': 'x'"}, {"cont", "'node': 'b'"},
             {"cont", "'node': 'c'"}, {"cont", "'breakpoint': 3, 'node': 'd'"}, {"cont", "'stopped': 'finished'"},
             {"info breakpoints", "'breakpoints.0.hits': 1, 'breakpoints.1.hits': 2"});
}

static void mistakes_are_named_and_set_nothing(void **state) {
    (void)state;
    dialogue(2, WORDS(LOOP), {"break dubled", "'error.suggestions.0': 'doubled'"},
             {"break /zzz/", "'error.message': '~/zzz/'"}, {"break --op Addv2", "'error.suggestions.0': 'AddV2'"},
             {"break out if `nothing` > 1", "'error.message': '~nothing'"},
             {"break out if 1 +", "'error.message': '~expected'"}, {"watch out", "'error.message': '~not a variable'"},
             {"delete 1", "'error.message': '~no breakpoint 1'"}, {"info breakpoints", "'breakpoints': []"});
}

static void they_can_be_managed_as_in_gdb(void **state) {
    (void)state;
    dialogue(0, WORDS(LOOP), {"break doubled"}, {"ignore 1 2"}, {"run", "'iteration': 2"}, {"disable 1"},
             {"tbreak out"}, {"run -t 3", "'run': 2, 'node': 'out'"},
             {"info breakpoints", "'breakpoints.0.hits': 3, 'breakpoints.1': null"}, {"enable"},
             {"condition 1 run == 5 and iteration == 1"}, {"run -t 10", "'run': 5, 'iteration': 1"}, {"delete"},
             {"run -t 2", "'run': 7, 'stopped': 'finished'"});
}

static void a_breakpoint_interrupts_next_and_a_filter_hunt(void **state) {
    (void)state;
    dialogue(0, WORDS(CALLS), {"break grown if `a` == 5"}, {"next -t 100", "'node': 'grown', 'iteration': 1"}, {"exit"},
             {"condition 1 run == 3"}, {"run -f has_nan", "'run': 3, 'stopped': 'breakpoint'"});
}

// No node needs `b` once `c` has run, so the run itself has let it go.
static void a_condition_sees_tensors_from_before_it_was_listening(void **state) {
    (void)state;
    const char *model = scratch_model("long.pb", CHAIN_GRAPH "e = Neg(d)  f = Neg(e)");
    dialogue(0, WORDS("run", model, "--fetch", "f"), {"cont c"}, {"break f if `b` == -9"}, {"cont", "'node': 'f'"},
             {"reverse-step -t 2", "'node': 'd'"}, {"cont", "'node': 'f'"}, {"reverse-step"}, {"inject b 0"},
             {"cont", "'stopped': 'finished'"});
}

static void a_condition_never_sees_the_last_runs_tensors(void **state) {
    (void)state;
    dialogue(0, WORDS(CHAIN), {"break a if `b` == -9"}, {"run -t 3", "'stopped': 'finished'"},
             {"reverse-continue", "'stopped': 'step', 'run': 3, 'node': 'x'"});
}

static void a_condition_that_fails_stops_and_says_why(void **state) {
    (void)state;
    struct outcome outcome = program_run(WORDS(CHAIN, "--batch", "-ex", "break c if `a`[3] > 0", "-ex", "run"), NULL);
    assert_contains(outcome.out, "before c");
    assert_contains(outcome.err, "The condition of breakpoint 1 failed");
}

static void a_watchpoint_stops_after_the_write(void **state) {
    (void)state;
    dialogue(0, WORDS(CALLS), {"watch v if `v` > 20"},
             {"run -t 5", "'stopped': 'watchpoint', 'run': 2, 'node': 'count', 'function': 'body', 'iteration': 0"},
             {"pt v", "'value': 23"}, {"reverse-continue", "'stopped': 'watchpoint', 'iteration': 0"},
             {"pt v", "'value': 18"});
}

static void a_watchpoint_sees_a_runs_last_node_but_not_an_idle_write(void **state) {
    (void)state;
    const char *model =
        scratch_model("last.pb", "v = VariableV2(dtype=int32, shape=())  init = Assign(v, 0)  set = Assign(v, 1)");
    dialogue(0, WORDS("run", model, "--init", "init", "--target", "set"), {"watch v"},
             {"run -t 3", "'run': 1, 'stopped': 'watchpoint', 'node': 'set'"},
             {"run -t 3", "'run': 4, 'stopped': 'finished'"});
}

static void no_node_is_blamed_for_an_injection(void **state) {
    (void)state;
    const char *model =
        scratch_model("blame.pb", RESOURCE_V "out = ReadVariableOp(v, dtype=float32, ^AssignAddVariableOp(v, 0.0))");
    dialogue(0, WORDS("run", model, "--init", "init", "--fetch", "out"), {"step"}, {"inject v 5"}, {"reverse-step"},
             {"watch v"}, {"cont", "'stopped': 'finished', 'fetches.0.value': 5"});
}

static void a_native_breakpoint_explains_itself_outside_gdb(void **state) {
    (void)state;
    const char *said = gdbg_text(WORDS(CHAIN), WORDS("break a --native", "run"));
    assert_contains(said, "before a");
    assert_contains(said, "gdb --args gdbg");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(places_are_names_regexes_or_ops),
        cmocka_unit_test(mistakes_are_named_and_set_nothing),
        cmocka_unit_test(they_can_be_managed_as_in_gdb),
        cmocka_unit_test(a_breakpoint_interrupts_next_and_a_filter_hunt),
        cmocka_unit_test(a_condition_sees_tensors_from_before_it_was_listening),
        cmocka_unit_test(a_condition_never_sees_the_last_runs_tensors),
        cmocka_unit_test(a_condition_that_fails_stops_and_says_why),
        cmocka_unit_test(a_watchpoint_stops_after_the_write),
        cmocka_unit_test(a_watchpoint_sees_a_runs_last_node_but_not_an_idle_write),
        cmocka_unit_test(no_node_is_blamed_for_an_injection),
        cmocka_unit_test(a_native_breakpoint_explains_itself_outside_gdb),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
