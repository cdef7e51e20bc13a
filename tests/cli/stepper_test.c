#include "tests/cli/stepped_models.h"

#include "src/commands/shell.h"
#include "src/debugger/debugger.h"
#include "src/job/find.h"
#include "tests/support/tensors.h"

static void steps_take_the_nodes_in_turn(void **state) {
    (void)state;
    dialogue(0, WORDS(CHAIN), {"invoke_stepper", "'run': 1, 'stopped': 'step', 'node': 'x'"}, {"step", "'node': 'a'"},
             {"step -t 2", "'node': 'c'"}, {"info args", "'args.0.name': 'a:0', 'args.0.value': 9, 'args.1.value': -9"},
             {"lsn", "'nodes.2.state': 'done', 'nodes.3.state': 'next', 'nodes.4.state': 'ahead', 'nodes.5': null"},
             {"lt", "'tensors.-1.name': 'b:0'"}, {"eval `a` + 1", "'value': 10"},
             {"step -t 100", "'run': 1, 'stopped': 'finished', 'fetches.0.value': -3"},
             {"step", "'run': 2, 'node': 'a'"});
}

static void what_cannot_be_done_here_is_explained(void **state) {
    (void)state;
    dialogue(2, WORDS(CHAIN, "--runs", "1"), {"finish", "'error.message': '~no run is paused'"},
             {"bt", "'error.message': '~no run is paused'"}, {"reverse-step", "'error.message': '~nothing has run'"},
             {"cont unused", "'error.message': '~never comes to it'"}, {"cont a", "'node': 'b'"},
             {"pt c", "'error.message': '~not been computed yet'"}, {"cont", "'stopped': 'finished'"},
             {"step", "'error.message': '~ends with run 1'"});
    assert_contains(gdbg_text(WORDS(CHAIN), WORDS("cont b", "cont a")), "did not execute a");
}

static void a_v1_loop_is_entered_pass_by_pass(void **state) {
    (void)state;
    dialogue(0, WORDS(LOOP), {"cont doubled", "'iteration': 0"}, {"cont flipped", "'iteration': 1"},
             {"bt", "'frames.1.iteration': 1, 'frames.2': null"}, {"pt doubled", "'value': 4"},
             {"finish", "'node': 'out', 'iteration': null"}, {"info variables", "'variables.0.value': -2"},
             {"next", "'fetches.0.value': -8"});
    assert_contains(gdbg_text(WORDS(LOOP), WORDS("next -t 100")), "The loop loop has run 3 times");
    assert_contains(gdbg_text(WORDS(LOOP), WORDS("cont joined", "lsn")), "dead flipped");
}

// Two of these run back to back: the second's Enter follows the first's last node.
#define SHORT_LOOP(name)                                                                               \
    name "_in = Enter(go, frame_name='" name "') " name " = Merge(" name "_in, " name "_next) " name   \
         "_gate = Switch(" name ", LoopCond(" name ")) " name "_next = NextIteration(LogicalNot(" name \
         "_gate:1)) " name "_out = Exit(" name "_gate) "

static void finish_stops_between_two_loops(void **state) {
    (void)state;
    const char *model = scratch_model("loops.pb", "go = true " SHORT_LOOP("p") SHORT_LOOP("q"));
    dialogue(0, WORDS("run", model, "--fetch", "p_out", "--fetch", "q_out"), {"tbreak /^[pq]$/"},
             {"cont", "'node': 'p', 'iteration': 0"}, {"finish", "'node': 'q_in', 'iteration': null"},
             {"cont", "'stopped': 'finished'"});
}

static void step_enters_a_call_and_next_passes_over_it(void **state) {
    (void)state;
    dialogue(0, WORDS(CALLS), {"tbreak first"}, {"cont", "'node': 'first'"},
             {"step", "'node': 'y', 'function': 'square'"}, {"step", "'node': 'squared'"},
             {"bt", "'frames.0.function': 'square', 'frames.1.node': 'first'"}, {"finish", "'function': null"},
             {"pt first", "'value': 4"}, {"tbreak loop"}, {"cont", "'node': 'loop'"}, {"next", "'node': 'second'"},
             {"next", "'node': 'out'"}, {"info args", "'args.0.value': 49"});
}

static void a_handle_shows_its_variable(void **state) {
    (void)state;
    dialogue(0, WORDS(CALLS), {"break count if iteration == 2"}, {"run", "'function': 'body', 'iteration': 2"},
             {"info args", "'args.0.variable.name': 'v', 'args.0.variable.value': 11, 'args.1.value': 7"},
             {"bt", "'frames.1.node': 'loop', 'frames.1.iteration': 2"});
}

static void exit_undoes_runs_unless_told_not_to(void **state) {
    (void)state;
    dialogue(0, WORDS(CALLS), {"run"}, {"cont"}, {"cont grown", "'run': 3"},
             {"info variables", "'variables.0.value': 36, 'variables.0.changed': true"}, {"exit", "'restored': ['v']"},
             {"pt v", "'value': 18"}, {"cont count", "'run': 2"}, {"exit --keep"}, {"pt v", "'value': 23"},
             {"invoke_stepper --no-restore", "'run': 3"}, {"cont"}, {"exit", "'restored': null"},
             {"pt v", "'value': 41"});
}

static void exit_puts_back_queues_tables_and_random_state(void **state) {
    (void)state;
    const char *model = scratch_model(
        "state.pb", "queue = FIFOQueueV2(" QUEUE_OF_INTS ")  queued = QueueSizeV2(queue, ^QueueEnqueueV2(queue, 1)) "
                    "draw = RandomUniformInt(int32[0]{}, int64{0}, int64{1000000000}) "
                    "table = MutableHashTableV2(key_dtype=int64, value_dtype=int64) "
                    "entries = LookupTableSizeV2(table, ^LookupTableInsertV2(table, draw, draw))");
    json_t *replies = dialogue(0, WORDS("run", model, "--fetch", "queued", "--fetch", "entries", "--fetch", "draw"),
                               {"run"}, {"cont"}, {"cont", "'fetches.0.value': 3, 'fetches.1.value': 3"},
                               {"exit", "'restored.2': '~', 'restored.3': null"},
                               {"run", "'run': 2, 'fetches.0.value': 2, 'fetches.1.value': 2"});
    assert_true(json_equal(json_at(replies, "1.fetches"), json_at(replies, "4.fetches")));
    assert_false(json_equal(json_at(replies, "1.fetches.2"), json_at(replies, "2.fetches.2")));
}

static void run_completes_a_paused_run_first(void **state) {
    (void)state;
    dialogue(0, WORDS(CALLS), {"invoke_stepper"}, {"run", "'run': 1"}, {"cont grown", "'run': 2"}, {"run", "'run': 3"},
             {"pt v", "'value': 54"});
}

// Ctrl-C, at a known moment: when a Print op first speaks.

struct terminal {
    atomic_bool interrupt;
    int prints;
};

static void press_on_first_print(void *context, struct bytes text) {
    (void)text;
    struct terminal *terminal = context;
    if (terminal->prints++ == 0) terminal->interrupt = true;
}

static void ignore_text(void *context, const char *text) {
    (void)context;
    (void)text;
}

static void expect_success(void *context, struct page *page, bool failed) {
    (void)context;
    (void)page;
    assert_false(failed);
}

static void ctrl_c_pauses_and_exit_then_restores(void **state) {
    (void)state;
    const char *target = "after", *init = "init";
    struct debugger_options options = {
        scratch_model("print.pb", RESOURCE_V "bump = AssignAddVariableOp(v, 1.0)  say = PrintV2('bumped', ^bump) "
                                             "after = NoOp(^say)"),
        .targets = {&target, 1},
        .inits = {&init, 1},
        .dump_root = scratch_path("dumps"),
        .dump_limit = 1 << 20,
        .history_limit = 1 << 20,
        .thread_filter = "MainThread$"};
    struct terminal terminal = {0};
    struct notifier notifier = {ignore_text, press_on_first_print, ignore_text, &terminal, &terminal.interrupt};
    AUTO(debugger) debugger = NULL;
    assert_ok(debugger_open(&options, &notifier, &debugger, &(bool){false}));
    AUTO(shell) shell = NULL;
    assert_ok(shell_new(debugger, (struct page_sink){expect_success}, &shell));
    shell_set_interactive(shell, (struct page_sink){expect_success});

    shell_execute(shell, "run -t 5");
    assert_int_equal(debugger->stop, STOP_INTERRUPTED);
    assert_int_equal(debugger->driver.at.run, 1);
    assert_string_equal(debugger->driver.at.node->name, "after");
    shell_execute(shell, "reverse-step");
    assert_string_equal(debugger->driver.at.node->name, "say");
    shell_execute(shell, ""); // Enter repeats it
    assert_string_not_equal(debugger->driver.at.node->name, "say");
    assert_int_equal(terminal.prints, 1);

    shell_execute(shell, "exit");
    gdbg_tensor *value = NULL;
    assert_ok(variable_value(debugger->session, find_variable(debugger->model, "v"), &value));
    assert_tensor_is(value, "0.0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_take_the_nodes_in_turn),
        cmocka_unit_test(what_cannot_be_done_here_is_explained),
        cmocka_unit_test(a_v1_loop_is_entered_pass_by_pass),
        cmocka_unit_test(finish_stops_between_two_loops),
        cmocka_unit_test(step_enters_a_call_and_next_passes_over_it),
        cmocka_unit_test(a_handle_shows_its_variable),
        cmocka_unit_test(exit_undoes_runs_unless_told_not_to),
        cmocka_unit_test(exit_puts_back_queues_tables_and_random_state),
        cmocka_unit_test(run_completes_a_paused_run_first),
        cmocka_unit_test(ctrl_c_pauses_and_exit_then_restores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
