#include "tests/cli/stepped_models.h"

#define WITH_MOVER "--thread-filter", "Main|.*move"

static void runners_that_do_not_match_never_stop(void **state) {
    (void)state;
    dialogue(
        2, WORDS(PIPELINE(100)), {"info threads", "'threads.2.name': '" MOVER "', 'threads.2.state': 'not started'"},
        {"break negated"}, {"watch counter"}, {"run", "'stopped': 'finished', 'fetches.0.value': [0, -1]"},
        {"info threads", "'threads.0.debugged': true, 'threads.2.debugged': false"},
        {"thread 3", "'error.message': '~--thread-filter'"}, {"cont negated", "'error.message': '~--thread-filter'"});
    assert_contains(gdbg_text(WORDS(PIPELINE(100)), WORDS("break negated")), "--thread-filter");
}

static void a_runner_that_matches_stops_and_can_be_changed(void **state) {
    (void)state;
    dialogue(
        0, WORDS(PIPELINE(100), WITH_MOVER), {"break negated if `taken` == 3"},
        {"run -t 5", "'run': 2, 'node': 'negated', 'thread': '" MOVER "'"},
        {"info threads", "'threads.0.state': 'blocked', 'threads.2.state': 'stopped'"},
        {"info queues", "'queues.1.name': 'ready', 'queues.1.waiting': ['MainThread'], 'queues.1.first.0.0.value': -2"},
        {"pt taken", "'value': 3"}, {"inject taken 30"}, {"cont", "'fetches.0.value': [-2, -30]"}, {"thread " MOVER},
        {"lt -n negated", "'tensors.-1.min': -30"}, {"delete"}, {"goto 1"}, {"goto 2", "'fetches.0.value': [-2, -30]"},
        {"exit"}, {"run", "'run': 2, 'fetches.0.value': [-2, -3]"});
}

static void the_position_is_that_of_the_chosen_thread(void **state) {
    (void)state;
    dialogue(2, WORDS(PIPELINE(100), "--thread-filter", ""), {"break negated if `taken` == 1"}, {"run"},
             {"bt", "'frames.0.node': 'negated', 'thread': '" MOVER "'"}, {"thread MainThread"},
             {"bt", "'frames.0.node': 'batch', 'thread': 'MainThread'"}, {"info args", "'args.1.value': 2"},
             {"list", "'nodes.-1.node': 'batch'"}, {"thread 2"}, {"bt", "'error.message': '~is at no node'"},
             {"next", "'thread': '" MOVER "'"});
}

static void a_blocked_node_is_not_stopped_at_when_it_tries_again(void **state) {
    (void)state;
    dialogue(0, WORDS(PIPELINE(100), WITH_MOVER), {"tbreak negated if `taken` == 1"}, {"run"},
             {"info threads", "'threads.0.state': 'blocked'"}, {"break batch"}, {"cont", "'stopped': 'finished'"});
}

static void every_way_of_moving_ends_with_the_input(void **state) {
    (void)state;
    static const char *const ways[] = {"run -t 9", "cont", "step -t 99", "goto 9"};
    for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
        dialogue(0, WORDS(PIPELINE(5)), {"run -t 2"},
                 {ways[i], "'run': 2, 'stopped': 'finished', 'fetches.0.value': [-2, -3]"});
    }
    dialogue(3, WORDS(PIPELINE(5), "--runs", "3"), {"run -t 2"}, {"cont", "'error.code': 'OutOfRange'"});
}

static void exit_still_restores_after_the_input_has_ended(void **state) {
    (void)state;
    dialogue(0, WORDS(PIPELINE(5)), {"cont"}, {"cont"}, {"cont", "'run': 2"}, {"exit"},
             {"run", "'run': 1, 'fetches.0.value': [0, -1]"});
}

static void a_failed_runner_can_be_looked_at_and_mended(void **state) {
    (void)state;
    const char *model =
        scratch_meta_graph("failing.meta",
                           "queue = FIFOQueueV2(" QUEUE_OF_INTS ")  zero = 0  ratio = FloorDiv(6, zero) "
                           "fill = QueueEnqueueV2(queue, ratio)  close = QueueCloseV2(queue) "
                           "out = QueueDequeueV2(queue, " QUEUE_OF_INTS ")",
                           WORDS("queue close fill"));
    static const char *const filters[] = {"MainThread$", ""};
    for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
        dialogue(3, WORDS("run", model, "--fetch", "out", "--thread-filter", filters[i]),
                 {"run", "'error.thread': 'QueueRunnerThread-queue-fill'"}, {"bt", "'frames.0.node': 'ratio'"},
                 {"info args", "'args.1.value': 0"}, {"inject zero 2"}, {"cont", "'fetches.0.value': 3"});
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runners_that_do_not_match_never_stop),
        cmocka_unit_test(a_runner_that_matches_stops_and_can_be_changed),
        cmocka_unit_test(the_position_is_that_of_the_chosen_thread),
        cmocka_unit_test(a_blocked_node_is_not_stopped_at_when_it_tries_again),
        cmocka_unit_test(every_way_of_moving_ends_with_the_input),
        cmocka_unit_test(exit_still_restores_after_the_input_has_ended),
        cmocka_unit_test(a_failed_runner_can_be_looked_at_and_mended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
