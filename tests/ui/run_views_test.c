// The curses views of runs, steps and threads, through the real program in tmux.
#include "tests/ui/browsing.h"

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

int main(void) {
    const struct CMUnitTest tests[] = {
        tmux_test(the_stepper_shows_variables_for_handles_and_offers_to_pass_them),
        tmux_test(stepping_marks_changes_and_exit_restores),
        tmux_test(a_failed_run_turns_the_title_red),
        tmux_test(dumps_are_browsed_run_by_run),
        tmux_test(output_threads_queues_and_profile_have_views),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
