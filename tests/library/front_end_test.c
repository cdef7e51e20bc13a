// The wrapper's front ends, on a terminal. Given a ui_type, this program is the one that is debugged.
#include "tests/library/fixture.h"
#include "tests/ui/tmux.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

static int count_for_ever(gdbg_ui ui) {
    gdbg_session *session =
        wrapper_of(COUNTER "log = Log(Sub(3.0, count))  checked = CheckNumerics(log, message='none left')",
                   (gdbg_debug_options){.ui_type = ui});
    gdbg_status_free(try_run(&(struct simple_run){session, "checked", "step", 1}));
    gdbg_status_free(try_run(&(struct simple_run){session, "checked", "step", 2}));
    for (float total = 1; total > 0;) {
        total = run_float(session, "count", "step", 1);
        if (total == 1000) puts("well under way");
    }
    gdbg_session_free(session);
    return 0;
}

static void start_host(const char *ui) {
    char self[PATH_MAX] = {0};
    assert_true(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    tmux_start_program(self, NULL, WORDS(ui));
}

static void curses_comes_back_with_each_calls_outcome(void **state) {
    (void)state;
    start_host("curses");
    see_modes("full screen 1");
    command("run");
    see("run 1 .* finished");
    command("run");
    see("run 2 .* failed");
    see("none left");
    see_modes("full screen 1");
    command("break count");
    command("run");
    see("run 3 .* before count");
    command("inject total -5");
    command("quit");
    see_end(0);
}

static void ctrl_c_stops_a_command_that_spans_calls(void **state) {
    (void)state;
    start_host("readline");
    see("^gdbg>");
    see_modes("full screen 0");
    press("run -n", "Enter", "run -n", "Enter");
    see("none left");
    press("run -n -t 1000000000", "Enter");
    see("well under way");
    press("C-c");
    see("Interrupted. Run \\d+");
    press("inject total -5", "Enter", "quit", "Enter");
    see_end(0);
}

int main(int argc, char **argv) {
    if (argc > 1) return count_for_ever(strcmp(argv[1], "curses") == 0 ? GDBG_UI_CURSES : GDBG_UI_READLINE);
    const struct CMUnitTest tests[] = {
        tmux_test(curses_comes_back_with_each_calls_outcome),
        tmux_test(ctrl_c_stops_a_command_that_spans_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
