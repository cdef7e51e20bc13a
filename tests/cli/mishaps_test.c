// What happens to a session from outside: signals, a reader that leaves, a disk that will not take its files.
#include "base/file.h"
#include "tests/support/child.h"

#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

// It says "looping" and never ends.
#define ENDLESS                                                        \
    "function always(n: float32) yes = Const(value=true) return yes  " \
    "function onward(n: float32) more = Add(n, 1.0) return more  "     \
    "say = PrintV2('looping')  start = Const(^say, value=0.0)  endless = While(start, cond='always', body='onward')"
#define RUN_ENDLESS "run", scratch_model("endless.pb", ENDLESS), "--fetch", "endless", "--json"

static void assert_ends(struct child *child, bool hang_up, int status, const char *complaint) {
    struct outcome outcome = child_finish(child, hang_up);
    assert_contains(outcome.err, complaint);
    assert_int_equal(outcome.status, status);
    assert_int_equal(count_entries(scratch_path("tmp")), 0);
}

static void a_signal_ends_a_run_or_a_wait_and_leaves_nothing(void **state) {
    (void)state;
    static const int signals[][2] = {{SIGTERM, 128 + SIGTERM}, {SIGHUP, 128 + SIGHUP}, {SIGINT, 130}};
    for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
        struct child child;
        child_start(&child, WORDS(RUN_ENDLESS));
        child_type(&child, "run\n");
        child_await_error(&child, "looping");
        assert_int_equal(count_entries(scratch_path("tmp")), 1);
        kill(child.pid, signals[i][0]);
        child_await(&child, "\"stopped\": \"interrupted\"");
        assert_ends(&child, false, signals[i][1], "");

        child_start(&child, WORDS(EXAMPLE));
        child_type(&child, "run\n");
        child_await(&child, "Run 1 finished");
        kill(child.pid, signals[i][0]);
        assert_ends(&child, false, signals[i][1], "");
    }
}

static void ctrl_c_stops_an_endless_loop_that_is_not_watched(void **state) {
    (void)state;
    struct child child;
    child_start(&child, WORDS(RUN_ENDLESS, "--batch"));
    child_await_error(&child, "looping");
    kill(child.pid, SIGINT);
    assert_ends(&child, true, 130, "");
}

static void a_closed_pipe_ends_the_session(void **state) {
    (void)state;
    struct child child;
    child_start(&child, WORDS(EXAMPLE));
    child_type(&child, "run\n");
    child_await(&child, "Run 1 finished");
    close(child.output);
    child.output = -1;
    child_type(&child, "lt\n");
    assert_ends(&child, false, 2, "standard output could not be written");
}

static void what_was_dumped_before_sigkill_can_be_inspected(void **state) {
    (void)state;
    const char *root = scratch_path("killed");
    struct child child;
    child_start(&child, WORDS(RUN_ENDLESS, "--dump-root", root));
    child_type(&child, "break more if iteration == 20\nrun\npt start\ndelete\ncont\n");
    child_await(&child, "\"name\": \"start:0\""); // so its file is complete, and those before it
    kill(child.pid, SIGKILL);
    assert_ends(&child, true, 128 + SIGKILL, "");
    json_t *replies = gdbg_json(0, WORDS("inspect", root), WORDS("pt start", "pt more -n 19", "lt -f has_nan"));
    assert_json(replies, "0.value", "0");
    assert_json(replies, "1.value", "20");
}

static void a_root_that_vanishes_or_is_locked_costs_one_run(void **state) {
    (void)state;
    const char *root = scratch_path("root");
    struct child child;
    child_start(&child, WORDS(EXAMPLE, "--json", "--dump-root", root));
    child_type(&child, "run\n");
    child_await(&child, "\"stopped\": \"finished\"");
    chmod(root, 0500);
    child_type(&child, "run\n");
    child_await(&child, "Permission denied");
    chmod(root, 0700);
    assert_int_equal(rename(root, scratch_path("moved")), 0);
    child_type(&child, "run\n");
    child_await(&child, "has vanished");
    child_type(&child, "run -f has_inf_or_nan\npt loss\n");
    child_await(&child, "\"run\": 7, \"stopped\": \"filter\""); // so no run was lost or done twice
    child_await(&child, "\"value\": \"nan\"");
    assert_ends(&child, true, 2, "");
    assert_false(path_exists(root));
}

static void a_place_that_cannot_be_written_is_named(void **state) {
    (void)state;
    const char *locked = scratch_path("locked");
    assert_ok(folder_create(locked, 0500));
    json_t *replies = gdbg_json(2, WORDS(EXAMPLE, "--dump-root", locked), NULL);
    assert_json(replies, "0.error.code", "'PermissionDenied'");
    assert_contains(json_string_value(json_at(replies, "0.error.message")), locked);

    replies = gdbg_json(2, WORDS(EXAMPLE), WORDS("run", "lt > /dev/full", "pt loss -w /dev/full", "eval 6 * 7"));
    assert_contains(json_string_value(json_at(replies, "1.error.message")), "/dev/full: No space left");
    assert_contains(json_string_value(json_at(replies, "2.error.message")), "/dev/full: No space left");
    assert_json(replies, "3.value", "42");

    struct outcome outcome = program_run(WORDS(EXAMPLE, "--log-usage", "/dev/full"), "version\nversion\n");
    assert_contains(outcome.err, "--log-usage: cannot append to /dev/full: No space left");
    assert_int_equal(outcome.status, 0);
}

int main(void) {
    prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE); // so that permissions bind gdbg when root runs the tests
    for (const int *number = (int[]){SIGINT, SIGHUP, 0}; *number; number++) signal(*number, SIG_DFL); // under nohup too
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_signal_ends_a_run_or_a_wait_and_leaves_nothing),
        cmocka_unit_test(ctrl_c_stops_an_endless_loop_that_is_not_watched),
        cmocka_unit_test(a_closed_pipe_ends_the_session),
        cmocka_unit_test(what_was_dumped_before_sigkill_can_be_inspected),
        cmocka_unit_test(a_root_that_vanishes_or_is_locked_costs_one_run),
        cmocka_unit_test(a_place_that_cannot_be_written_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
