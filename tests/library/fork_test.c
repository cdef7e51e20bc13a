// What a child of fork can do with the library, and that its parent comes to no harm.
#include "tests/library/fixture.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// `big` is enough work to start the compute threads.
#define BIG "big = Sum(Mul(Fill([1048576], 1.0), 2.0), 0)  "

// cmocka's assertions would go on to the next test in the child.
#define CHILD_EXPECTS(condition) child_expects(condition, __LINE__)
static void child_expects(bool holds, int line) {
    if (holds) return;
    dprintf(STDERR_FILENO, "%s:%d: this does not hold in the child\n", __FILE__, line);
    _exit(1);
}

static bool is_refused(gdbg_status *status) {
    bool refused = gdbg_status_code(status) == GDBG_ERROR_FAILED_PRECONDITION &&
                   strstr(gdbg_status_message(status), "was made before fork");
    gdbg_status_free(status);
    return refused;
}

static void in_a_child(void (*work)(void *context), void *context) {
    enum { HANG_SECONDS = 120 };
    pid_t child = fork();
    if (child == 0) {
        signal(SIGSEGV, SIG_DFL);
        alarm(HANG_SECONDS);
        work(context);
        _exit(0);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

struct heirlooms {
    gdbg_session *session;
    gdbg_partial *partial;
    gdbg_tensor *tensor;
};

static void try_everything(void *context) {
    struct heirlooms *old = context;
    gdbg_session *session = old->session;
    gdbg_request request = GDBG_INIT(gdbg_request, .fetches = NAMES("big"), .fetch_count = 1);
    gdbg_tensor *out = NULL;
    CHILD_EXPECTS(is_refused(gdbg_session_run(session, &request, &out, NULL)));
    CHILD_EXPECTS(is_refused(gdbg_session_run(gdbg_session_inner(session), &request, &out, NULL)));
    CHILD_EXPECTS(is_refused(gdbg_session_invoke_node_stepper(session, &request, true, &out)));
    CHILD_EXPECTS(is_refused(gdbg_session_partial_run_setup(session, &request, &old->partial)));
    CHILD_EXPECTS(is_refused(gdbg_session_partial_run(session, old->partial, &request, &out, NULL)));
    CHILD_EXPECTS(is_refused(gdbg_session_extend(session, "", 0)));
    CHILD_EXPECTS(is_refused(gdbg_session_graph_def(session, &out)));
    CHILD_EXPECTS(is_refused(gdbg_session_list_devices(session, &out)));
    CHILD_EXPECTS(is_refused(gdbg_session_start_queue_runners(session)));
    CHILD_EXPECTS(is_refused(gdbg_session_stop_queue_runners(session)));
    CHILD_EXPECTS(is_refused(gdbg_session_add_tensor_filter_expression(session, "large", "max > 1")));
    CHILD_EXPECTS(is_refused(gdbg_session_wrap(session, NULL, &session)));
    CHILD_EXPECTS(is_refused(gdbg_session_close(session)));
    CHILD_EXPECTS(gdbg_graph_find(gdbg_session_graph(session), "big") && take_float(old->tensor) == 5);
    gdbg_partial_free(old->partial);
    gdbg_session_free(session);
}

static void inherited_sessions_are_refused_and_may_be_freed(void **state) {
    (void)state;
    const char *root = temporary("root");
    struct heirlooms old = {
        wrapper_of(COUNTER QUEUE BIG, (gdbg_debug_options){.dump_root = root, .ui_type = GDBG_UI_NONE}),
        .tensor = scalar(5)};
    gdbg_request request = GDBG_INIT(gdbg_request, .fetches = NAMES("big"), .fetch_count = 1);
    succeeds(gdbg_session_partial_run_setup(old.session, &request, &old.partial));
    assert_true(run_float(old.session, "big", .timeout_ms = 600000) == 2097152);
    struct simple_run blocked = {gdbg_session_inner(old.session), "count_then_take"};
    start_run(&blocked);
    await_value(gdbg_session_inner(old.session), "total", 1);

    in_a_child(try_everything, &old);

    assert_int_equal(entries_in(root), 1);
    run_float(gdbg_session_inner(old.session), "^put", "item", 7);
    succeeds(join_run(&blocked));
    assert_true(blocked.result == 7 && run_float(old.session, "big") == 2097152);
    assert_int_equal(entries_in(root), 2);
    gdbg_tensor_release(old.tensor);
    gdbg_partial_free(old.partial);
    gdbg_session_free(old.session);
    assert_int_equal(entries_in(root), 0);
}

static void open_and_run(void *path) {
    struct simple_run run = {.wanted = "big"};
    CHILD_EXPECTS(!gdbg_session_open(path, NULL, &run.session));
    CHILD_EXPECTS(
        !gdbg_session_wrap(run.session, &GDBG_INIT(gdbg_debug_options, .ui_type = GDBG_UI_NONE), &run.session));
    CHILD_EXPECTS(!try_run(&run) && run.result == 2097152);
    gdbg_session_free(run.session);
}

// The parent's other thread is in and out of the buffer pool and FFTW's planner all the while.
static void a_child_can_open_sessions_whatever_the_parent_was_doing(void **state) {
    (void)state;
    struct simple_run busy = {session_of(COUNTER "function always(n: float32) yes = Const(value=true) return yes  "
                                                 "function churn(n: float32) wave = FFT(complex64[60]{1})  "
                                                 "more = Sum(Fill([65536], n), 0, ^wave) return more  "
                                                 "endless = While(AssignAdd(total, 1.0), cond='always', body='churn')"),
                              "endless"};
    start_run(&busy);
    await_value(busy.session, "total", 1);
    const char *path = graph_file("big = Sum(Mul(Fill([1048576], 1.0), 2.0), 0, ^wave)  wave = FFT(complex64[60]{1})");
    for (int i = 0; i < 10; i++) in_a_child(open_and_run, (void *)path);
    succeeds(gdbg_session_close(busy.session));
    fails(join_run(&busy), GDBG_ERROR_CANCELLED, "");
    gdbg_session_free(busy.session);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inherited_sessions_are_refused_and_may_be_freed),
        cmocka_unit_test(a_child_can_open_sessions_whatever_the_parent_was_doing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
