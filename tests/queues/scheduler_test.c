#include "runtime/exec/session.h"
#include "runtime/kernels/queues/queue.h"
#include "runtime/kernels/queues/usage.h"
#include "tests/support/check.h"
#include "tests/support/graphs.h"

// `next` gives 0, 1, 2 and so on, and OutOfRange from `limit` on.
#define COUNTER(limit)                           \
    "count = VariableV2(dtype=int32, shape=()) " \
    "init = Assign(count, 0) "                   \
    "next = CountUpTo(count, limit=" #limit ") "
#define QUEUE(name, attributes) name " = FIFOQueueV2(component_types=[int32], shapes=[()]" attributes ") "
#define INTS "component_types=[int32]"

// Numbers go from a counter through a short queue into a shuffle queue.
#define TWO_STAGES                                                                           \
    COUNTER(1000)                                                                            \
    QUEUE("first", ", capacity=2")                                                           \
    "second = RandomShuffleQueueV2(" INTS ", shapes=[()], capacity=6, min_after_dequeue=3) " \
    "produce = QueueEnqueueV2(first, next) "                                                 \
    "move = QueueEnqueueManyV2(second, QueueDequeueManyV2(first, 5, " INTS ")) "             \
    "batch = QueueDequeueManyV2(second, 4, " INTS ") "

struct fixture {
    struct model *model;
    struct session *session;
    struct plan *plan;
    struct run *run;
    gdbg_status *error;
    atomic_bool interrupt;
};

static int set_up(void **state) {
    *state = calloc(1, sizeof(struct fixture));
    return *state ? 0 : -1;
}

static int tear_down(void **state) {
    struct fixture *fixture = *state;
    status_free(fixture->error);
    run_free(fixture->run);
    plan_free(fixture->plan);
    session_free(fixture->session);
    model_free(fixture->model);
    free(fixture);
    return 0;
}

static const struct node *node_named(const struct fixture *fixture, const char *name) {
    return edge_of(fixture->model, name).node;
}

// `close` may be NULL.
static void add_runner(struct fixture *fixture, const char *queue, const char *enqueue, size_t threads,
                       const char *close) {
    struct queue_runner_def def = {node_named(fixture, queue), close ? node_named(fixture, close) : NULL,
                                   .enqueue_count = threads};
    assert_ok(ARENA_NEW(&fixture->model->arena, def.enqueues, threads));
    for (size_t i = 0; i < threads; i++) def.enqueues[i] = node_named(fixture, enqueue);
    assert_ok(VEC_PUSH(&fixture->model->queue_runners, def));
}

// Runs the node `init`, if there is one, and plans to fetch `fetch`.
static void open_session(struct fixture *fixture, const char *fetch) {
    struct session_options options = {.threads = 1, .interrupt = &fixture->interrupt};
    assert_ok(session_new(fixture->model, &options, &fixture->session));
    const struct node *init = graph_node(&fixture->model->main, bytes_of("init"));
    if (init)
        assert_ok(
            session_run(fixture->session, &(struct run_request){.targets = &init, .target_count = 1}, NULL, NULL));
    struct edge tensor = edge_of(fixture->model, fetch);
    assert_ok(
        session_plan(fixture->session, &(struct run_request){.fetches = &tensor, .fetch_count = 1}, &fixture->plan));
}

static void start(struct fixture *fixture, const char *fetch) {
    open_session(fixture, fetch);
    assert_ok(session_start_runners(fixture->session));
}

static void begin_run(struct fixture *fixture) {
    run_free(STEAL(fixture->run));
    assert_ok(run_new(fixture->plan, NULL, &fixture->run));
}

static enum run_state resume(struct fixture *fixture, const struct observer *observer) {
    enum run_state state = RUN_BLOCKED;
    assert_ok(session_resume(fixture->session, fixture->run, observer, &state));
    return state;
}

// Borrowed until the next run.
static gdbg_tensor *next_result(struct fixture *fixture) {
    begin_run(fixture);
    assert_int_equal(resume(fixture, NULL), RUN_FINISHED);
    return run_results(fixture->run)[0];
}

static const gdbg_status *next_error(struct fixture *fixture, gdbg_code code) {
    begin_run(fixture);
    status_free(STEAL(fixture->error));
    enum run_state state = RUN_BLOCKED;
    fixture->error = session_resume(fixture->session, fixture->run, NULL, &state);
    if (!fixture->error) check_failed(__FILE__, __LINE__, "the run did not fail");
    assert_string_equal(status_code_name(fixture->error->code), status_code_name(code));
    return fixture->error;
}

static void expect_deadlock(struct fixture *fixture, const char *queue, const char *origin, const char *words) {
    const gdbg_status *error = next_error(fixture, GDBG_DEADLOCK);
    assert_string_equal(error->details[STATUS_NODE], "take");
    assert_string_equal(error->details[STATUS_QUEUE], queue);
    assert_string_equal(error->details[STATUS_ORIGIN], origin);
    assert_contains(error->message, words);
}

static size_t size_of(const struct fixture *fixture, const char *queue) {
    struct kernel_env *env = session_env(fixture->session);
    resource_id id = 0;
    assert_ok(queue_slot(env, node_named(fixture, queue), &id));
    return queue_size(queue_peek(env->store, id));
}

// Running.

static void runners_are_named_and_feed_the_main_run_until_the_input_ends(void **state) {
    struct fixture *fixture = *state;
    fixture->model =
        model_of(COUNTER(7) QUEUE("q", ", capacity=2") "put = QueueEnqueueV2(q, next) close = QueueCloseV2(q) "
                                                       "take = QueueDequeueUpToV2(q, 5, " INTS ")");
    add_runner(fixture, "q", "put", 3, "close");
    open_session(fixture, "take");
    assert_false(session_has_runners(fixture->session));
    assert_int_equal(session_thread_count(fixture->session), 3);
    assert_string_equal(session_thread(fixture->session, 0).name, "QueueRunnerThread-q-put");
    assert_string_equal(session_thread(fixture->session, 2).name, "QueueRunnerThread-q-put-3");
    assert_int_equal(session_thread(fixture->session, 0).state, THREAD_NOT_STARTED);

    assert_ok(session_start_runners(fixture->session));
    assert_true(session_has_runners(fixture->session));
    assert_tensor_is(next_result(fixture), "[0,1,2,3,4]");
    assert_tensor_is(next_result(fixture), "[5,6]");
    assert_string_equal(next_error(fixture, GDBG_OUT_OF_RANGE)->details[STATUS_QUEUE], "q");
    uint64_t completed = 0;
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(session_thread(fixture->session, i).state, THREAD_FINISHED);
        completed += session_thread(fixture->session, i).completed_runs;
    }
    assert_int_equal(completed, 7);
}

static void batches_of_two_runners_do_not_interleave(void **state) {
    struct fixture *fixture = *state;
    fixture->model = model_of(QUEUE("q", ", capacity=2") "put = QueueEnqueueManyV2(q, [0,1,2,3,4]) "
                                                         "take = QueueDequeueManyV2(q, 15, " INTS ")");
    add_runner(fixture, "q", "put", 2, NULL);
    start(fixture, "take");
    for (int i = 0; i < 2; i++) assert_tensor_is(next_result(fixture), "[0,1,2,3,4,0,1,2,3,4,0,1,2,3,4]");
}

static void a_run_may_feed_the_runner_that_it_waits_for(void **state) {
    struct fixture *fixture = *state;
    fixture->model =
        model_of(COUNTER(100) QUEUE("source", "") QUEUE("in", "")
                     QUEUE("out", "") "produce = QueueEnqueueV2(source, next) "
                                      "move = QueueEnqueueV2(out, QueueDequeueV2(in, " INTS ")) "
                                      "take = QueueDequeueManyV2(out, 3, " INTS ") "
                                      "give = QueueEnqueueManyV2(in, QueueDequeueManyV2(source, 3, " INTS ")) "
                                      "both = Identity(take, ^give)");
    add_runner(fixture, "source", "produce", 1, NULL);
    add_runner(fixture, "out", "move", 1, NULL);
    start(fixture, "both");
    assert_tensor_is(next_result(fixture), "[0,1,2]");
}

static void a_runner_that_filters_may_go_many_runs_without_enqueueing(void **state) {
    struct fixture *fixture = *state;
    fixture->model =
        model_of(COUNTER(1000) QUEUE("q", "") "put = QueueEnqueueV2(q, Switch(next, Greater(next, 500)):1) "
                                              "take = QueueDequeueV2(q, " INTS ")");
    add_runner(fixture, "q", "put", 1, NULL);
    start(fixture, "take");
    assert_tensor_is(next_result(fixture), "501");
}

// Failing.

static void a_dead_runner_fails_the_run_that_waits_for_it(void **state) {
    struct fixture *fixture = *state;
    fixture->model =
        model_of(COUNTER(100) QUEUE("q", "") "pick = GatherV2([10,11], next, 0) put = QueueEnqueueV2(q, pick) "
                                             "close = QueueCloseV2(q) take = QueueDequeueV2(q, " INTS ")");
    add_runner(fixture, "q", "put", 1, "close");
    start(fixture, "take");
    assert_tensor_is(next_result(fixture), "10");
    assert_tensor_is(next_result(fixture), "11");
    for (int i = 0; i < 2; i++) {
        const gdbg_status *error = next_error(fixture, GDBG_INVALID_ARGUMENT);
        assert_string_equal(error->details[STATUS_NODE], "pick");
        assert_string_equal(error->details[STATUS_THREAD], "QueueRunnerThread-q-put");
        size_t thread = MAIN_THREAD;
        assert_string_equal(run_next_node(session_stopped_run(fixture->session, &thread))->name, "pick");
        assert_int_equal(thread, 0);
    }
}

static void a_runner_that_cannot_be_planned_matters_only_to_a_run_that_needs_it(void **state) {
    struct fixture *fixture = *state;
    fixture->model = model_of(QUEUE("q", "") "x = Placeholder(dtype=int32) put = QueueEnqueueV2(q, x) "
                                             "size = QueueSizeV2(q) take = QueueDequeueV2(q, " INTS ")");
    add_runner(fixture, "q", "put", 1, NULL);
    start(fixture, "size");
    assert_tensor_is(next_result(fixture), "0");
    struct thread_info thread = session_thread(fixture->session, 0);
    assert_int_equal(thread.state, THREAD_FAILED);
    assert_string_equal(thread.error->details[STATUS_NODE], "x");

    struct edge take = edge_of(fixture->model, "take");
    gdbg_tensor *result = NULL;
    assert_fails(
        session_run(fixture->session, &(struct run_request){.fetches = &take, .fetch_count = 1}, NULL, &result),
        GDBG_INVALID_ARGUMENT, "x");
}

// Deadlocks.

static void a_deadlock_says_that_the_runners_are_not_started(void **state) {
    struct fixture *fixture = *state;
    fixture->model =
        model_of(QUEUE("q", ", capacity=8") "put = QueueEnqueueV2(q, 1) take = QueueDequeueV2(q, " INTS ")");
    add_runner(fixture, "q", "put", 1, NULL);
    open_session(fixture, "take");
    expect_deadlock(
        fixture, "q", "q",
        "0 of 8 elements.\nQueueRunnerThread-q-put would fill it, but the queue runners have not been started");
    assert_ok(session_start_runners(fixture->session));
    assert_tensor_is(next_result(fixture), "1");
}

static void a_deadlock_is_followed_upstream(void **state) {
    struct fixture *fixture = *state;
    fixture->model = model_of(QUEUE("source", "") "init = QueueEnqueueManyV2(source, [1,2,3]) "
                                                  "q = RandomShuffleQueueV2(" INTS ", capacity=9, min_after_dequeue=5) "
                                                  "put = QueueEnqueueV2(q, QueueDequeueV2(source, " INTS
                                                  ")) take = QueueDequeueV2(q, " INTS ")");
    add_runner(fixture, "q", "put", 2, NULL);
    start(fixture, "take");
    expect_deadlock(fixture, "q", "source", "3 of 9 elements and must keep 5 back (min_after_dequeue)");
    assert_contains(fixture->error->message, "'init' enqueues to it only when it is run");
    assert_ptr_equal(session_thread(fixture->session, 1).waits_on, node_named(fixture, "source"));
}

static void a_deadlock_is_found_while_another_runner_could_go_on_for_ever(void **state) {
    struct fixture *fixture = *state;
    fixture->model = model_of(QUEUE("q", "") QUEUE("endless", "") "put = QueueEnqueueV2(endless, QueueSizeV2(q)) "
                                                                  "take = QueueDequeueV2(q, " INTS ")");
    add_runner(fixture, "endless", "put", 1, NULL);
    start(fixture, "take");
    for (int i = 0; i < 300; i++) expect_deadlock(fixture, "q", "q", "Nothing enqueues to it");
    assert_in_range(size_of(fixture, "endless"), 1, 128);
}

static void a_runner_that_changes_nothing_is_a_deadlock(void **state) {
    struct fixture *fixture = *state;
    fixture->model =
        model_of(QUEUE("q", "") "put = QueueEnqueueV2(q, Switch(1, false):1) take = QueueDequeueV2(q, " INTS ")");
    add_runner(fixture, "q", "put", 1, NULL);
    start(fixture, "take");
    expect_deadlock(fixture, "q", "q", "keeps running, but never enqueues to it");
}

static void a_runner_held_up_by_a_full_queue_is_a_deadlock(void **state) {
    struct fixture *fixture = *state;
    fixture->model = model_of(QUEUE("q", "") QUEUE(
        "side", ", capacity=2") "aside = QueueEnqueueV2(side, 1) "
                                "put = QueueEnqueueV2(q, 1, ^aside) take = QueueDequeueManyV2(q, 3, " INTS ")");
    add_runner(fixture, "q", "put", 1, NULL);
    start(fixture, "take");
    expect_deadlock(fixture, "q", "side",
                    "waits for room in the queue 'side', which holds 2 of 2 elements.\nNothing dequeues from it");
}

static void runners_that_wait_for_each_other_are_a_deadlock(void **state) {
    struct fixture *fixture = *state;
    fixture->model = model_of(QUEUE("a", "") QUEUE("b", "") "to_a = QueueEnqueueV2(a, QueueDequeueV2(b, " INTS ")) "
                                                            "to_b = QueueEnqueueV2(b, QueueDequeueV2(a, " INTS
                                                            ")) take = QueueDequeueV2(a, " INTS ")");
    add_runner(fixture, "a", "to_a", 1, NULL);
    add_runner(fixture, "b", "to_b", 1, NULL);
    start(fixture, "take");
    expect_deadlock(fixture, "a", "a", "circle");
}

static void an_abandoned_dequeue_loses_no_elements(void **state) {
    struct fixture *fixture = *state;
    fixture->model = model_of(COUNTER(5) QUEUE("q", ", capacity=2") "put = QueueEnqueueV2(q, next) "
                                                                    "take = QueueDequeueManyV2(q, 6, " INTS
                                                                    ") rest = QueueDequeueManyV2(q, 5, " INTS ")");
    add_runner(fixture, "q", "put", 1, NULL);
    start(fixture, "take");
    expect_deadlock(fixture, "q", "q", "has finished without closing it");
    struct edge rest = edge_of(fixture->model, "rest");
    AUTO(gdbg_tensor) result = NULL;
    assert_ok(session_run(fixture->session, &(struct run_request){.fetches = &rest, .fetch_count = 1}, NULL, &result));
    assert_tensor_is(result, "[0,1,2,3,4]");
}

// Pausing and going back.

// Writes down every execution in every thread, and perhaps stops at it.
struct journal {
    struct observer observer;
    uint8_t watches[64];
    struct text events;
    enum { GO_ON, PAUSE_BEFORE, PAUSE_AFTER, INTERRUPT } habit;
    atomic_bool *interrupt;
    size_t executions;
};

static void journal_free(struct journal *journal) { text_free(&journal->events); }

static gdbg_status *before(void *context, const struct execution *execution, bool *pause) {
    (void)execution;
    *pause |= ((struct journal *)context)->habit == PAUSE_BEFORE;
    return NULL;
}

static gdbg_status *after(void *context, const struct execution *execution, bool *pause) {
    struct journal *journal = context;
    text_printf(&journal->events, "%s ", execution->node->name);
    journal->executions++;
    *pause |= journal->habit == PAUSE_AFTER;
    if (journal->habit == INTERRUPT) *journal->interrupt = true;
    return NULL;
}

// Returns how often a runner stopped.
static size_t keep_journal(struct fixture *fixture, struct journal *journal, int runs) {
    assert_true(fixture->model->nodes.count <= sizeof journal->watches);
    memset(journal->watches, WATCH_BEFORE | WATCH_AFTER, sizeof journal->watches);
    journal->observer = (struct observer){journal->watches, before, after, journal};
    journal->interrupt = &fixture->interrupt;
    size_t threads = session_thread_count(fixture->session), runner_stops = 0;
    for (size_t i = 0; i < threads; i++) session_observe_thread(fixture->session, i, &journal->observer);
    for (int i = 0; i < runs; i++) {
        begin_run(fixture);
        while (resume(fixture, &journal->observer) != RUN_FINISHED) {
            size_t thread = 0;
            runner_stops += session_stopped_run(fixture->session, &thread) != NULL;
            fixture->interrupt = false;
        }
        const int32_t *batch = run_results(fixture->run)[0]->data;
        text_printf(&journal->events, "-> %d %d %d %d\n", batch[0], batch[1], batch[2], batch[3]);
    }
    fixture->interrupt = false;
    for (size_t i = 0; i < threads; i++) session_observe_thread(fixture->session, i, NULL);
    return runner_stops;
}

static void start_two_stages(struct fixture *fixture) {
    fixture->model = model_of(TWO_STAGES);
    add_runner(fixture, "first", "produce", 3, NULL);
    add_runner(fixture, "second", "move", 2, NULL);
    start(fixture, "batch");
}

static void a_restored_session_repeats_itself_however_it_is_paused(void **state) {
    struct fixture *fixture = *state;
    start_two_stages(fixture);
    for (int round = 0; round < 4; round++) {
        AUTO(session_snapshot) snapshot = NULL;
        assert_ok(session_snapshot(fixture->session, &snapshot));
        SCOPED(journal) plain = {.habit = GO_ON};
        assert_int_equal(keep_journal(fixture, &plain, 3), 0);
        for (int habit = GO_ON; habit <= INTERRUPT; habit++) {
            assert_ok(session_restore(fixture->session, snapshot));
            SCOPED(journal) again = {.habit = habit};
            assert_int_equal(keep_journal(fixture, &again, 3) > 0, habit != GO_ON);
            assert_string_equal(text_string(&again.events), text_string(&plain.events));
        }
    }
}

static void a_pause_after_a_runners_last_node_stops_there(void **state) {
    struct fixture *fixture = *state;
    start_two_stages(fixture);
    SCOPED(journal) journal = {.habit = PAUSE_AFTER};
    journal.watches[node_named(fixture, "produce")->id] = WATCH_AFTER;
    journal.observer = (struct observer){journal.watches, before, after, &journal};
    session_observe_thread(fixture->session, 1, &journal.observer);
    begin_run(fixture);
    assert_int_equal(resume(fixture, NULL), RUN_PAUSED);
    size_t thread = 0;
    assert_non_null(session_stopped_run(fixture->session, &thread));
    assert_int_equal(thread, 1);
    assert_int_equal(journal.executions, 1);
    assert_int_equal(size_of(fixture, "first"), 2);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(runners_are_named_and_feed_the_main_run_until_the_input_ends),
        TEST(batches_of_two_runners_do_not_interleave),
        TEST(a_run_may_feed_the_runner_that_it_waits_for),
        TEST(a_runner_that_filters_may_go_many_runs_without_enqueueing),
        TEST(a_dead_runner_fails_the_run_that_waits_for_it),
        TEST(a_runner_that_cannot_be_planned_matters_only_to_a_run_that_needs_it),
        TEST(a_deadlock_says_that_the_runners_are_not_started),
        TEST(a_deadlock_is_followed_upstream),
        TEST(a_deadlock_is_found_while_another_runner_could_go_on_for_ever),
        TEST(a_runner_that_changes_nothing_is_a_deadlock),
        TEST(a_runner_held_up_by_a_full_queue_is_a_deadlock),
        TEST(runners_that_wait_for_each_other_are_a_deadlock),
        TEST(an_abandoned_dequeue_loses_no_elements),
        TEST(a_restored_session_repeats_itself_however_it_is_paused),
        TEST(a_pause_after_a_runners_last_node_stops_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
