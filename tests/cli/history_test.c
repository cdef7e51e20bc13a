#include "tests/cli/stepped_models.h"

static void reverse_steps_cross_passes_calls_and_runs(void **state) {
    (void)state;
    dialogue(0, WORDS(CALLS), {"run -t 2"}, {"reverse-step", "'run': 2, 'node': 'out'"},
             {"reverse-step", "'node': 'squared', 'function': 'square'"}, {"info args", "'args.0.value': 7"},
             {"reverse-continue", "'run': 2, 'function': null"}, {"pt v", "'value': 18"},
             {"reverse-step", "'run': 1, 'node': 'out'"}, {"reverse-step -t 1000", "'run': 1"}, {"pt v", "'value': 0"});
}

static void reverse_continue_finds_the_last_hit_however_far_back(void **state) {
    (void)state;
    dialogue(0, WORDS(LOOP), {"run -t 300"}, {"break doubled if run == 7 and iteration < 2"},
             {"reverse-continue", "'stopped': 'breakpoint', 'run': 7, 'iteration': 1"}, {"pt v", "'value': -10"},
             {"reverse-continue", "'run': 7, 'iteration': 0"}, {"info breakpoints", "'breakpoints.0.hits': 0"});
}

static void goto_gives_a_run_with_its_tensors(void **state) {
    (void)state;
    static const char *const limits[] = {"1G", "1"};
    for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
        dialogue(2, WORDS(CALLS, "--runs", "50", "--history-limit", limits[i]), {"run -t 40"},
                 {"goto 10", "'run': 10, 'stopped': 'finished', 'fetches.0.value': 49"}, {"pt v", "'value': 180"},
                 {"pt grown -n 1", "'value': 6"}, {"run", "'run': 11"}, {"goto 50"}, {"pt v", "'value': 900"},
                 {"goto 51", "'error.message': '~ends with run 50'"});
    }
}

static void injections_feeds_and_unfinished_runs_are_replayed(void **state) {
    (void)state;
    dialogue(0, WORDS(CALLS), {"cont count"}, {"exit --keep"}, {"pt v", "'value': 5"}, {"invoke_stepper", "'run': 2"},
             {"inject first 0"}, {"cont"}, {"exit --keep"}, {"pt v", "'value': 11"}, {"feed x 3"}, {"run", "'run': 3"},
             {"pt v", "'value': 44"}, {"goto 2", "'fetches.0.value': 9"}, {"pt v", "'value': 11"}, {"goto 3"},
             {"pt v", "'value': 44"});
}

static void exit_brings_back_a_past_that_was_changed(void **state) {
    (void)state;
    dialogue(0, WORDS(CALLS), {"run"}, {"invoke_stepper"}, {"inject first 0"}, {"cont"}, {"exit --keep"},
             {"pt v", "'value': 24"}, {"step", "'run': 3"}, {"goto 1"}, {"inject v 1000"}, {"feed x 3"}, {"goto 2"},
             {"pt v", "'value': 1033"}, {"exit"}, {"pt v", "'value': 24"}, {"run", "'run': 3"},
             {"pt v", "'value': 57"});
}

static void exit_brings_back_a_run_that_was_left_unfinished(void **state) {
    (void)state;
    dialogue(0, WORDS(CALLS), {"cont count"}, {"exit --keep"}, {"step", "'run': 2"}, {"goto 1", "'stopped': 'step'"},
             {"cont", "'run': 1, 'stopped': 'finished'"}, {"pt v", "'value': 18"}, {"exit"}, {"pt v", "'value': 5"});
}

static void a_replay_prints_nothing_again(void **state) {
    (void)state;
    const char *model = scratch_model("print.pb", RESOURCE_V "say = PrintV2('hello', ^AssignAddVariableOp(v, 1.0))");
    struct outcome outcome =
        program_run(WORDS("run", model, "--init", "init", "--target", "say", "--history-limit", "1"),
                    "run -t 3\nstep\ngoto 1\ninject v 5\nexit\ngoto 2\nlt\n");
    assert_int_equal(outcome.status, 0);
    assert_string_equal(outcome.err, "hello\nhello\nhello\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reverse_steps_cross_passes_calls_and_runs),
        cmocka_unit_test(reverse_continue_finds_the_last_hit_however_far_back),
        cmocka_unit_test(goto_gives_a_run_with_its_tensors),
        cmocka_unit_test(injections_feeds_and_unfinished_runs_are_replayed),
        cmocka_unit_test(exit_brings_back_a_past_that_was_changed),
        cmocka_unit_test(exit_brings_back_a_run_that_was_left_unfinished),
        cmocka_unit_test(a_replay_prints_nothing_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
