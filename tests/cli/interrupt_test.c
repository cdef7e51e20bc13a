// Ctrl-C in the middle of long work. Each piece of work would take many seconds, and says that it was given up.
#include "base/interrupt.h"
#include "src/expr/expr.h"
#include "tests/support/child.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

// Its tiles are small, so that even an unoptimised build soon comes to the end of one.
#define SLOW_PRODUCT                                                                                              \
    "wide = Fill([256,1,32,1024], 1)  tall = Fill([256,1024,32], 1)  say = PrintV2('multiplying', ^wide, ^tall) " \
    "product = BatchMatMulV2(wide, tall, ^say)  y = Sum(product, [0,1,2,3])"

// The pause lets the work begin. Without it the tests would still pass, but try less.
static void interrupt_soon(const struct child *child, int signal) {
    usleep(200 * 1000);
    kill(child->pid, signal);
}

static void one_large_kernel_is_given_up_and_the_run_pauses_before_it(void **state) {
    (void)state;
    struct child child;
    child_start(&child, WORDS("run", scratch_model("slow.pb", SLOW_PRODUCT), "--fetch", "y", "--json"));
    child_type(&child, "run -n\n");
    child_await_error(&child, "multiplying");
    interrupt_soon(&child, SIGINT);
    child_await(&child, "\"stopped\": \"interrupted\"");
    assert_contains(child.said.data, "\"node\": \"product\"");
    assert_int_equal(child_finish(&child, false).status, 130);
}

static void every_action_ends_with_130_whatever_failed_before(void **state) {
    (void)state;
    const char *slow = scratch_model("slow.pb", SLOW_PRODUCT);
    const char *const *actions[] = {WORDS("diff", slow, slow), WORDS("why", slow), WORDS("check", slow),
                                    WORDS("run", slow, "--batch", "-ex", "nonsense", "-ex", "run"),
                                    WORDS("run", slow, "--init", "y", "--batch")};
    for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
        struct child child;
        child_start(&child, actions[i]);
        child_await_error(&child, "multiplying");
        interrupt_soon(&child, SIGINT);
        struct outcome outcome = child_finish(&child, true);
        if (outcome.status != 130)
            check_failed(__FILE__, __LINE__, "%s ended with %d:\n%s", actions[i][0], outcome.status, outcome.err);
    }
}

static void commands_give_up_for_ctrl_c_and_for_sigterm(void **state) {
    (void)state;
    const struct {
        const char *command, *answer;
        int signal;
    } cases[] = {
        {"eval sum(ones((4000,4000)) @ ones((4000,4000)))\n", "Cancelled", SIGINT},
        {"eval sum(sort(sin(arange(30000000))))\n", "Cancelled", SIGTERM},
        {"eval percentile(sin(arange(1000000)), linspace(0, 100, 100000))\n", "Cancelled", SIGINT},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct child child;
        child_start(&child, WORDS(EXAMPLE, "--json"));
        child_type(&child, "eval 42\n");
        child_type(&child, cases[i].command);
        child_await(&child, "42");
        interrupt_soon(&child, cases[i].signal);
        child_await(&child, cases[i].answer);
        assert_int_equal(child_finish(&child, false).status, 128 + cases[i].signal);
    }
}

static void a_feed_that_never_comes_is_given_up(void **state) {
    (void)state;
    const char *pipe = scratch_path("silent.npz");
    assert_int_equal(mkfifo(pipe, 0600), 0);
    struct child child;
    child_start(&child, WORDS(EXAMPLE, "--feeds", pipe));
    FILE *writer = fopen(pipe, "we"); // returns once gdbg has opened it
    assert_non_null(writer);
    kill(child.pid, SIGINT);
    assert_int_equal(child_finish(&child, false).status, 130);
    fclose(writer);
}

static void work_heeds_only_the_flag_that_its_thread_was_given(void **state) {
    (void)state;
    AUTO(expr) expr = NULL;
    AUTO(gdbg_tensor) value = NULL;
    assert_ok(expr_parse("argmax(sort(-arange(200000)))", NULL, &expr));
    atomic_bool flag = true;
    interrupt_heed(&flag);
    assert_fails(expr_evaluate(expr, &(struct expr_scope){0}, &value), GDBG_CANCELLED, "interrupted");
    interrupt_heed(NULL);
    assert_ok(expr_evaluate(expr, &(struct expr_scope){0}, &value));
    assert_int_equal(*(const int64_t *)value->data, 199999);
}

int main(void) {
    signal(SIGINT, SIG_DFL); // under nohup too
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_large_kernel_is_given_up_and_the_run_pauses_before_it),
        cmocka_unit_test(every_action_ends_with_130_whatever_failed_before),
        cmocka_unit_test(commands_give_up_for_ctrl_c_and_for_sigterm),
        cmocka_unit_test(a_feed_that_never_comes_is_given_up),
        cmocka_unit_test(work_heeds_only_the_flag_that_its_thread_was_given),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
