// How the two front ends treat the terminal: sizes, signals, and terminals that can do little.
#include "tests/ui/tmux.h"

#include "src/debugger/debugger.h"
#include "ui/curses/full_screen.h"
#include "ui/readline/readline.h"

#include <limits.h>
#include <signal.h>
#include <unistd.h>

#define ENDLESS_RUN "run -t 1000000000"

static void start_example(const char *const *settings) {
    tmux_start(settings, WORDS(EXAMPLE, "-ex", "run -f has_inf_or_nan"));
    see("stopped by a filter");
}

static void it_survives_any_size(void **state) {
    (void)state;
    start_example(WORDS("LINES=24", "COLUMNS=80"));
    see("^─+\n loss/Log:0 +float32");
    resize(250, 50);
    see("│ loss/Log:0 +float32");
    see("^.{240,}keys$");
    resize(50, 20);
    see("^.{40,49}keys$");
    see_no("= Log");
    press("d");
    see("= Log");
    press("d");
    static const int sizes[][2] = {{1, 1}, {2, 30}, {80, 2}, {9, 7}};
    for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
        resize(sizes[i][0], sizes[i][1]);
        press("1", "Enter", "j", "H", "v", "s", "u", "U", "?", "NPage", "4", ":", "p", "Tab", "C-u", "BSpace");
        command("goto 7");
        press(":", "W");
        see(i ? "W" : "^ ?$");
        press("BSpace", "BSpace");
    }
    resize(80, 24);
    see("run 7 │ MainThread │ finished");
    see("^.{70,79}keys$");
    press("Q");
    see_end(0);
}

static void ctrl_c_cancels_and_never_quits(void **state) {
    (void)state;
    start_example(NULL);
    press("C-c");
    see("nothing is under way to cancel");
    press(":", "half a line");
    see("^:half a line");
    press("C-c");
    see("\\? keys");
    command(ENDLESS_RUN);
    see("run [0-9]+ .* runs/s.* Ctrl-C cancels");
    press("C-c");
    see("│ interrupted");
    see_no("Ctrl-C cancels");
    press("Q", "Q"); // it asks first if it has come far
    see_end(0);
}

static void ctrl_z_gives_the_terminal_back_and_fg_takes_it(void **state) {
    (void)state;
    start_example(NULL);
    see_modes("full screen 1, mouse 1, cursor 0");
    press("C-z");
    see_end(148);
    press("Enter");
    see("stopped by a filter");
    see_modes("full screen 1, mouse 1, cursor 0");
    press("Down");
    see(" 2/32");
    command(ENDLESS_RUN);
    see("Ctrl-C cancels");
    press("C-z");
    see_end(148);
    press("Enter");
    see("Ctrl-C cancels");
    assert_int_equal(kill(tmux_program(), SIGTERM), 0);
    see_end(143);
}

static void signals_and_crashes_restore_the_terminal(void **state) {
    (void)state;
    start_example(NULL);
    assert_int_equal(kill(tmux_program(), SIGTERM), 0);
    see_end(143);
    start_example(WORDS("ASAN_OPTIONS=handle_segv=0"));
    assert_int_equal(kill(tmux_program(), SIGSEGV), 0);
    see_end(139);
    start_example(NULL);
    assert_int_equal(kill(tmux_program(), SIGABRT), 0);
    see_end(134);
}

static void it_works_without_colour_or_utf8(void **state) {
    (void)state;
    start_example(WORDS("NO_COLOR=1", "LC_ALL=C"));
    see("run 7 \\| MainThread");
    see_styled("\033\\[[0-9;]*7m[^\n]*loss/Log:0");
    see_no_styled("\033\\[[34](8;|[0-7]m)|[^\\x00-\\x7f]");
    press("M");
    see("NaN or Inf, the first at");
    see_no_styled("\033\\[[34](8;|[0-7]m)|[^\\x00-\\x7f]|\\?\\?");
    start_example(WORDS("TERM=vt100"));
    press("j");
    see(" 2/32");
}

static void an_unusable_terminal_gets_readline(void **state) {
    (void)state;
    tmux_start(WORDS("TERM=dumb"), WORDS(EXAMPLE));
    see("^gdbg>");
    tmux_start(WORDS("TERM=no-such-terminal"), WORDS(EXAMPLE, "--ui", "curses"));
    see("so this is readline");
    see("^gdbg>");
}

static void what_was_said_before_it_opened_is_shown(void **state) {
    (void)state;
    tmux_start(NULL, WORDS("run", EXAMPLE_MODEL, "-ex", "lisst"));
    see("1 Tensors");
    see("no command 'lisst'");
    see("Fetching ");
}

static void readline_completes_remembers_and_takes_ctrl_c(void **state) {
    (void)state;
    tmux_start(NULL, WORDS(EXAMPLE, "--ui", "readline"));
    see("^gdbg>");
    press("ni output/Soft", "Tab");
    see("^gdbg> ni output/Softmax");
    press("Enter", "version", "Enter");
    see("^gdbg [0-9].*\ngdbg>$");
    press("n", "Up");
    see("^gdbg [0-9].*\ngdbg> ni output/Softmax");
    press("C-c");
    see("Softmax.*\ngdbg>$");
    press(ENDLESS_RUN, "Enter");
    see("runs/s");
    press("C-c");
    see("Interrupted");
    see("^gdbg \\(run [0-9]+, stepping\\)>");
    press("C-d");
    see("Quit anyway");
    press("C-d");
    see_end(0);
}

static void readline_asks_before_it_loses_a_long_history(void **state) {
    (void)state;
    tmux_start(NULL, WORDS(EXAMPLE, "--ui", "readline", "-ex", "run -n -t 3"));
    see("^gdbg \\(run 3\\)>");
    press("quit", "Enter");
    see("status 0");
    tmux_start(NULL, WORDS(EXAMPLE, "--ui", "readline", "-ex", "run -n -t 100"));
    see("^gdbg \\(run 100\\)>");
    press("quit", "Enter");
    see("^Quitting loses the history of 100 runs\\. Quit anyway\\? \\(y or n\\)");
    press("n", "Enter");
    see("\\) n\ngdbg \\(run 100\\)>$");
    press("C-d");
    see("\\) n\n.*\n+Quitting loses");
    press("y", "Enter");
    see("status 0");
    assert_null(strstr(program_run(WORDS(EXAMPLE), "run -n -t 100\nquit\n").out, "Quitting"));
}

// As a program that hosts gdbg does, with no locale set and no handlers. readline comes between.
static int host(void) {
    atomic_bool interrupt = false;
    atomic_int termination = 0;
    SCOPED(console) console = {.interrupt = &interrupt, .termination = &termination};
    struct notifier notifier = console_notifier(&console);
    struct debugger_options options = {EXAMPLE_MODEL, .dump_limit = 1 << 30, .history_limit = 1 << 30,
                                       .thread_filter = "MainThread$"};
    AUTO(debugger) debugger = NULL;
    if (!status_ok(debugger_open(&options, &notifier, &debugger, &(bool){false}))) return 1;
    for (int turn = 0; turn < 3; turn++) {
        AUTO(shell) shell = NULL;
        if (!status_ok(shell_new(debugger, console_sink(&console), &shell))) return 1;
        shell_execute(shell, "run");
        if (turn == 1)
            readline_interact(shell, &console);
        else if (!curses_interact(shell, &console))
            return 1;
    }
    return signal(SIGTSTP, SIG_DFL) != SIG_DFL || signal(SIGTERM, SIG_DFL) != SIG_DFL;
}

static void it_opens_and_closes_again_in_one_process(void **state) {
    (void)state;
    char self[PATH_MAX] = {0};
    assert_true(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    tmux_start_program(self, NULL, WORDS("host"));
    see("run 1 │ MainThread");
    command("quit");
    see("^gdbg \\(run 2\\)>");
    see_modes("full screen 0, mouse 0, cursor 1");
    press("Up");
    see("^gdbg \\(run 2\\)> quit");
    press("Enter");
    see("run 3 │ MainThread");
    see_modes("full screen 1, mouse 1, cursor 0");
    press("Down", ":", "Up");
    see(" 2/[0-9]+\n:quit");
    press("Enter");
    see_end(0);
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "host") == 0) return host();
    const struct CMUnitTest tests[] = {
        tmux_test(it_survives_any_size),
        tmux_test(ctrl_c_cancels_and_never_quits),
        tmux_test(ctrl_z_gives_the_terminal_back_and_fg_takes_it),
        tmux_test(signals_and_crashes_restore_the_terminal),
        tmux_test(it_works_without_colour_or_utf8),
        tmux_test(an_unusable_terminal_gets_readline),
        tmux_test(what_was_said_before_it_opened_is_shown),
        tmux_test(readline_completes_remembers_and_takes_ctrl_c),
        tmux_test(readline_asks_before_it_loses_a_long_history),
        tmux_test(it_opens_and_closes_again_in_one_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
