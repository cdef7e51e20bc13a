// The debug wrapper's prompt, with commands from a pipe.
#include "tests/library/fixture.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static gdbg_session *counter(const char *commands, gdbg_debug_options options) {
    begin_typing(commands);
    options.ui_type = GDBG_UI_READLINE;
    return wrapper_of(COUNTER QUEUE ENDLESS "twice = AssignAdd(total, doubled)  log = Log(step)  "
                                            "checked = CheckNumerics(log, message='bad log')",
                      options);
}

static const char *finish(gdbg_session *session) {
    gdbg_session_free(session);
    return end_typing();
}

static void a_filter_runs_on_over_the_programs_calls(void **state) {
    (void)state;
    const char *log = temporary("usage");
    gdbg_session *session = NULL;
    succeeds(gdbg_session_open(CLASSIFIER, NULL, &session));
    run_float(session, "^init");
    begin_typing("run -f has_inf_or_nan\ngoto 2\nrun -t 7\n");
    succeeds(gdbg_session_wrap(session, &GDBG_INIT(gdbg_debug_options, .log_usage = log), &session));
    int first_bad = 0;
    for (int i = 1; i <= 10; i++) {
        gdbg_tensor *loss = NULL;
        gdbg_request request = GDBG_INIT(gdbg_request, .fetches = NAMES("loss"), 1, NAMES("train"), 1);
        succeeds(gdbg_session_run(session, &request, &loss, NULL));
        if (isnan(take_float(loss)) && !first_bad) first_bad = i;
    }
    const char *shown = finish(session);
    assert_int_equal(first_bad, 7);
    assert_has(shown, "Run 7 has tensors that pass has_inf_or_nan");
    assert_has(shown, "Run 2 finished");
    assert_has(shown, "Run 9 finished");
    assert_has(contents_of(log), "ok\trun -f has_inf_or_nan\n");
}

static bool is_ten(void *context, const gdbg_node *node, size_t slot, const gdbg_tensor *value) {
    (void)node, (void)slot;
    gdbg_status *refusal = try_run(&(struct simple_run){context, "total"});
    bool refused = gdbg_status_code(refusal) == GDBG_ERROR_FAILED_PRECONDITION;
    gdbg_status_free(refusal);
    return refused && gdbg_tensor_dtype(value) == GDBG_FLOAT32 && *(const float *)gdbg_tensor_data(value) == 10;
}

static void the_programs_filter_stops_a_run_and_cannot_use_the_session(void **state) {
    (void)state;
    gdbg_session *session = counter("run -f ten\nrun -f has_nan\n", (gdbg_debug_options){0});
    succeeds(gdbg_session_add_tensor_filter(session, "ten", is_ten, session));
    for (int i = 0; i < 8; i++) run_float(session, "count", "step", 2);
    const char *shown = finish(session);
    assert_has(shown, "Run 5 has tensors that pass ten");
    assert_has(shown, "closed its session, after run 8");
}

static void going_back_repeats_what_undebugged_runs_did(void **state) {
    (void)state;
    gdbg_session *session = counter("run -t 3\ngoto 2\neval `count` + 0.5\nquit\n", (gdbg_debug_options){0});
    for (int i = 1; i <= 4; i++) {
        run_float(gdbg_session_inner(session), "count", "step", 100);
        assert_true(run_float(session, "count", "step", (float)i) == (float)(100 * i) + (float)(i * (i + 1)) / 2);
    }
    assert_has(finish(session), "203.5");
}

static void the_history_limit_forgets_the_oldest_runs(void **state) {
    (void)state;
    gdbg_session *session = counter("run -t 50\ngoto 1\ngoto 50\n", (gdbg_debug_options){.history_limit = 4000});
    for (int i = 1; i <= 51; i++) assert_true(run_float(session, "count", "step", 1) == (float)i);
    const char *shown = finish(session);
    assert_has(shown, "no history has been kept of run 1");
    assert_lacks(shown, "of run 50");
}

static void the_program_gets_what_was_injected_and_each_failure(void **state) {
    (void)state;
    gdbg_session *session =
        counter("run\nrun\ninject log 7\ncont\nbreak twice\nrun\ninject doubled 50\nquit\n", (gdbg_debug_options){0});
    fails(try_run(&(struct simple_run){session, "checked", "step", 0}), GDBG_ERROR_INVALID_ARGUMENT, "bad log");
    assert_true(run_float(session, "checked", "step", 0) == 7);
    assert_true(run_float(session, "twice", "step", 1) == 50);
    assert_true(run_float(session, "twice", "step", 1) == 52);
    assert_has(finish(session), "Breakpoint 1. Run 3, before twice");
}

static float step_through(gdbg_session *session, bool restore) {
    gdbg_tensor *step = scalar(1), *out = NULL;
    gdbg_request request = GDBG_INIT(gdbg_request, .feeds = NAMES("step"), &step, 1, NAMES("twice"), 1);
    succeeds(gdbg_session_invoke_node_stepper(session, &request, restore, &out));
    gdbg_tensor_release(step);
    return take_float(out);
}

#define TAMPER "cont doubled\ninject doubled 50\ncont\n"

static void the_stepper_restores_or_keeps(void **state) {
    (void)state;
    gdbg_session *session = counter(TAMPER "run\nexit\n" TAMPER "exit\n" TAMPER "exit --keep\n" TAMPER,
                                    (gdbg_debug_options){.thread_name_filter = "nobody"});
    assert_true(step_through(session, true) == 2 && run_float(session, "total") == 2);
    assert_true(step_through(session, false) == 52 && run_float(session, "total") == 52);
    assert_true(step_through(session, true) == 102);
    assert_true(step_through(session, true) == 104 && run_float(session, "total") == 104); // the input ends
    fails(gdbg_session_invoke_node_stepper(gdbg_session_inner(session), &GDBG_INIT(gdbg_request, .fetch_count = 0),
                                           true, NULL),
          GDBG_ERROR_FAILED_PRECONDITION, "wrapper");
    assert_has(finish(session), "the program has opened the stepper");
}

static gdbg_action answer_in_turn(void *context, gdbg_call *call) {
    return ((const gdbg_action *)context)[gdbg_call_number(call) - 1];
}

static void on_run_start_can_step_profile_and_pass_the_prompt_by(void **state) {
    (void)state;
    gdbg_action answers[] = {GDBG_ACTION_PLAIN, GDBG_ACTION_STEP, GDBG_ACTION_DEBUG, GDBG_ACTION_PROFILE};
    gdbg_session *session = counter(TAMPER "exit\nrun -t 100\nlp\n",
                                    (gdbg_debug_options){.on_run_start = answer_in_turn, .context = answers});
    for (int i = 1; i <= 4; i++) assert_true(run_float(session, "twice", "step", 1) == (float)(2 * i));
    const char *shown = finish(session);
    assert_has(shown, "Back at the start of run 1");
    assert_has(shown, "AssignAdd");
    assert_has(shown, "Run 3 finished");
    assert_lacks(shown, "error");
}

static void a_timeout_leaves_its_run_to_be_looked_at(void **state) {
    (void)state;
    gdbg_session *session = counter("run -n\nbt\nrun -n\nbt\nrun\n", (gdbg_debug_options){0});
    fails(try_run(&(struct simple_run){session, "endless", .timeout_ms = 10}), GDBG_ERROR_DEADLINE_EXCEEDED, "10 ms");
    fails(try_run(&(struct simple_run){session, "take", .timeout_ms = 10}), GDBG_ERROR_DEADLINE_EXCEEDED, "queue");
    assert_true(run_float(session, "count", "step", 1) == 1);
    const char *shown = finish(session);
    assert_has(shown, "endless");
    assert_has(shown, "Run 3 finished");
}

static volatile sig_atomic_t signals_heard;

static void hear(int number) { signals_heard += number == SIGTERM; }

static bool raise_signal(void *context, const gdbg_node *node, size_t slot, const gdbg_tensor *value) {
    (void)node, (void)slot, (void)value;
    if (*(int *)context) raise(*(int *)context);
    *(int *)context = 0;
    return false;
}

static void signals_are_borrowed_and_given_back(void **state) {
    (void)state;
    const char *root = temporary("signalled");
    struct sigaction interrupt, termination;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = hear}, &interrupt);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = hear}, &termination);
    int pending = 0;
    gdbg_session *session = counter("run\nrun -f raises\n", (gdbg_debug_options){.dump_root = root});
    succeeds(gdbg_session_add_tensor_filter(session, "raises", raise_signal, &pending));
    run_float(session, "total");
    assert_true(signal(SIGINT, hear) == hear && signal(SIGTERM, hear) == hear && entries_in(root) == 1);
    run_float(session, "total");
    pending = SIGTERM;
    fails(try_run(&(struct simple_run){session, "endless"}), GDBG_ERROR_CANCELLED, "signal");
    assert_true(signals_heard == 1 && entries_in(root) == 0);
    assert_true(run_float(session, "count", "step", 1) == 1);
    finish(session);
    assert_true(signal(SIGINT, interrupt.sa_handler) == hear && signal(SIGTERM, termination.sa_handler) == hear);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_filter_runs_on_over_the_programs_calls),
        cmocka_unit_test(the_programs_filter_stops_a_run_and_cannot_use_the_session),
        cmocka_unit_test(going_back_repeats_what_undebugged_runs_did),
        cmocka_unit_test(the_history_limit_forgets_the_oldest_runs),
        cmocka_unit_test(the_program_gets_what_was_injected_and_each_failure),
        cmocka_unit_test(the_stepper_restores_or_keeps),
        cmocka_unit_test(on_run_start_can_step_profile_and_pass_the_prompt_by),
        cmocka_unit_test(a_timeout_leaves_its_run_to_be_looked_at),
        cmocka_unit_test(signals_are_borrowed_and_given_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
