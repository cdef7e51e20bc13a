// Many of a program's threads on one session. CI also runs this under ThreadSanitizer.
#include "tests/library/fixture.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { RUNNERS = 4, EXTENDERS = 4, EXTENSIONS = 500, ITEMS = 40 };

struct calling_thread {
    gdbg_session *session;
    int index;
    float sum;
    gdbg_status *status;
    pthread_t thread;
};

static void start_workers(struct calling_thread *workers, int count, gdbg_session *session, void *(*work)(void *)) {
    for (int i = 0; i < count; i++) {
        workers[i] = (struct calling_thread){session, i};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
}

static float join_workers(struct calling_thread *workers, int count, gdbg_error code) {
    float sum = 0;
    for (int i = 0; i < count; i++) pthread_join(workers[i].thread, NULL);
    for (int i = 0; i < count; i++) {
        // A thread that is between two runs at the close is refused its next.
        bool came_late = code && gdbg_status_code(workers[i].status) == GDBG_ERROR_FAILED_PRECONDITION;
        fails(workers[i].status, came_late ? GDBG_ERROR_FAILED_PRECONDITION : code, code ? "closed" : "");
        sum += workers[i].sum;
    }
    return sum;
}

static void *enqueue_for_ever(void *argument) {
    struct calling_thread *worker = argument;
    while (!(worker->status = try_run(&(struct simple_run){worker->session, "^put", "item", 1}))) continue;
    return NULL;
}

// The scores are 0.1, 0.7 and 0.2, so class 1 is first, class 2 second and class 0 last.
static gdbg_status *extend_and_run(gdbg_session *session, int number, float *right) {
    char text[700], label[20], top[2][20];
    snprintf(label, sizeof label, "label%d", number);
    int size = snprintf(text, sizeof text,
                        "node { name: '%s' op: 'Placeholder' attr { key: 'dtype' value { type: DT_INT32 } } }", label);
    for (int k = 1; k <= 2; k++) {
        snprintf(top[k - 1], sizeof top[0], "top%d_%d", k, number);
        size += snprintf(text + size, sizeof text - (size_t)size,
                         "node { name: '%s' op: 'InTopK' input: 'scores' input: '%s' attr { key: 'k' value { i: %d } }"
                         " attr { key: 'T' value { type: DT_INT32 } } }",
                         top[k - 1], label, k);
    }
    gdbg_tensor *class = NULL, *out[2] = {0};
    gdbg_status *status = gdbg_session_extend(session, text, (size_t)size);
    if (!status) status = gdbg_tensor_new(GDBG_INT32, (int64_t[]){1}, 1, &(int32_t){number % 3}, 4, &class);
    gdbg_request request = GDBG_INIT(gdbg_request, .feeds = NAMES(label), &class, 1, NAMES(top[0], top[1]), 2);
    if (!status) status = gdbg_session_run(session, &request, out, NULL);
    if (!status && gdbg_graph_find(gdbg_session_graph(session), top[1])) {
        *right += (float)(*(const bool *)gdbg_tensor_data(out[0]) == (number % 3 == 1) &&
                          *(const bool *)gdbg_tensor_data(out[1]) == (number % 3 != 0));
    }
    gdbg_tensor_release(class);
    gdbg_tensor_release(out[0]);
    gdbg_tensor_release(out[1]);
    return status;
}

static void *extend_often(void *argument) {
    struct calling_thread *worker = argument;
    for (int i = 0; i < EXTENSIONS && !worker->status; i++)
        worker->status = extend_and_run(worker->session, worker->index * EXTENSIONS + i, &worker->sum);
    return NULL;
}

static void added_nodes_run_at_once_while_runners_fill_a_queue(void **state) {
    (void)state;
    gdbg_session *session = session_of(COUNTER QUEUE "scores = Mul(take, float32[1,3]{0.1,0.7,0.2})");
    struct calling_thread runners[RUNNERS], extenders[EXTENDERS];
    start_workers(runners, RUNNERS, session, enqueue_for_ever);
    start_workers(extenders, EXTENDERS, session, extend_often);
    assert_int_equal(join_workers(extenders, EXTENDERS, GDBG_ERROR_NONE), EXTENDERS * EXTENSIONS);
    succeeds(gdbg_session_close(session));
    join_workers(runners, RUNNERS, GDBG_ERROR_CANCELLED);
    gdbg_session_free(session);
}

static void a_long_run_gives_way_and_close_ends_it_and_the_blocked(void **state) {
    (void)state;
    gdbg_session *session = session_of(COUNTER QUEUE ENDLESS "counted = While(one_more, cond='always', body='onward')");
    struct simple_run looping = {session, "counted"}, blocked = {session, "count_then_take"};
    start_run(&looping);
    start_run(&blocked);
    await_value(session, "total", 2);
    succeeds(gdbg_session_close(session));
    fails(join_run(&looping), GDBG_ERROR_CANCELLED, "closed");
    fails(join_run(&blocked), GDBG_ERROR_CANCELLED, "queue");
    gdbg_session_free(session);
}

static void *produce(void *argument) {
    struct calling_thread *worker = argument;
    pthread_setname_np(pthread_self(), "producer");
    for (int i = 1; i <= ITEMS && !worker->status; i++)
        worker->status = try_run(&(struct simple_run){worker->session, "^put", "item", (float)i});
    return NULL;
}

static void *consume(void *argument) {
    struct calling_thread *worker = argument;
    pthread_setname_np(pthread_self(), "consumer");
    for (int i = 0; i < ITEMS && !worker->status; i++) {
        struct simple_run run = {worker->session, "count_then_take"};
        worker->status = try_run(&run);
        worker->sum += run.result;
    }
    return NULL;
}

static void count_end(void *context, const gdbg_call *call) {
    gdbg_tensor *names = NULL;
    gdbg_status_free(gdbg_call_find_tensors(call, "has_nan", &names));
    gdbg_tensor_release(names);
    ++*(atomic_int *)context;
}

// Each item arrives once, and a run that steps aside while it is blocked does not count twice.
static const char *pass_items(gdbg_ui ui, const char *thread_filter, const char *commands, int debugged_threads) {
    atomic_int ends = 0;
    begin_typing(commands);
    gdbg_session *session = wrapper_of(
        COUNTER QUEUE,
        (gdbg_debug_options){.thread_name_filter = thread_filter, .ui_type = ui, .on_run_end = count_end, &ends});
    struct calling_thread producers[3], consumers[3];
    start_workers(consumers, 3, session, consume);
    await_value(gdbg_session_inner(session), "total", 3);
    succeeds(gdbg_session_add_tensor_filter_expression(session, "late", "max > 1"));
    start_workers(producers, 3, session, produce);
    join_workers(producers, 3, GDBG_ERROR_NONE);
    float sum = join_workers(consumers, 3, GDBG_ERROR_NONE), total = run_float(gdbg_session_inner(session), "total");
    gdbg_session_free(session);
    const char *shown = end_typing();
    assert_int_equal(sum, 3 * ITEMS * (ITEMS + 1) / 2);
    assert_int_equal(total, 3 * ITEMS);
    assert_int_equal(ends, debugged_threads * ITEMS);
    return shown;
}

static void debugged_threads_that_wait_for_each_other_take_turns(void **state) {
    (void)state;
    pass_items(GDBG_UI_NONE, NULL, "", 6);
    const char *shown =
        pass_items(GDBG_UI_READLINE, NULL, "run\ninfo threads\nrun -t 150\ngoto 60\nlt\nrun -t 999\n", 6);
    assert_has(shown, "Run 151 finished");
    assert_has(shown, "Run 60 finished");
    assert_has(shown, "producer");
    assert_has(shown, "after run 240");
    assert_lacks(shown, "error");
}

static void a_replay_repeats_what_other_threads_did_while_a_run_waited(void **state) {
    (void)state;
    const char *shown = pass_items(GDBG_UI_READLINE, "consumer", "run -t 100\ngoto 1\ngoto 50\nrun -t 999\n", 3);
    assert_has(shown, "Run 1 finished");
    assert_has(shown, "Run 50 finished");
    assert_lacks(shown, "error");
}

static void close_ends_a_prompt(void **state) {
    (void)state;
    begin_typing(NULL);
    gdbg_session *session = wrapper_of(COUNTER, (gdbg_debug_options){.ui_type = GDBG_UI_READLINE});
    struct simple_run run = {session, "total", .timeout_ms = 60000, .thread_name = "asker"};
    start_run(&run);
    while (!strstr(contents_of(temporary("written")), "asker asks for run 1")) usleep(1000);
    succeeds(gdbg_session_close(session));
    fails(join_run(&run), GDBG_ERROR_CANCELLED, "closed");
    gdbg_session_free(session);
    end_typing();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(added_nodes_run_at_once_while_runners_fill_a_queue),
        cmocka_unit_test(a_long_run_gives_way_and_close_ends_it_and_the_blocked),
        cmocka_unit_test(debugged_threads_that_wait_for_each_other_take_turns),
        cmocka_unit_test(a_replay_repeats_what_other_threads_did_while_a_run_waited),
        cmocka_unit_test(close_ends_a_prompt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
