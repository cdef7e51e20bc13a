#include "base/buffer_pool.h"
#include "base/interrupt.h"
#include "base/memory_limit.h"
#include "src/commands/comparing.h"
#include "src/debugger/debugger.h"
#include "src/values/containers.h"
#include "ui/common/signals.h"
#include "ui/curses/full_screen.h"
#include "ui/program/arguments.h"
#include "ui/program/browse.h"
#include "ui/program/diff.h"
#include "ui/program/precision.h"
#include "ui/program/python.h"
#include "ui/program/reduce.h"
#include "ui/program/show.h"
#include "ui/readline/readline.h"

#include <locale.h>

// Reports an error that no command is to blame for, and gives the exit status that it comes to.
static int fail(struct console *console, gdbg_status *error, int exit_status) {
    if (error->code == GDBG_RESOURCE_EXHAUSTED) memory_take_failure();
    console_show_error(console, error);
    // A run fails with Cancelled at a closed queue. Anything else does so only for Ctrl-C.
    if (error->code == GDBG_CANCELLED && (signals_interrupt || exit_status != EXIT_RUN_FAILED))
        exit_status = EXIT_INTERRUPTED;
    status_free(error);
    return exit_status;
}

// `ui` is NULL unless the user has chosen.
static void hand_over(const char *ui, struct shell *shell, struct console *console) {
    bool wants_curses = !console->json && (!ui || strcmp(ui, "curses") == 0);
    if (wants_curses && curses_interact(shell, console)) return;
    if (wants_curses && ui) fputs("curses needs a terminal that TERM describes, so this is readline.\n", stderr);
    readline_interact(shell, console);
}

// Returns the exit status.
static int interact(const struct arguments *arguments, struct shell *shell, struct console *console) {
    shell_set_screen(shell, console_screen());
    bool shows_answer = !console->json || arguments->script.count == 0;
    if (arguments->action == ACTION_WHY) shell_explain(shell, shows_answer);
    if (arguments->action == ACTION_CHECK)
        shell_check(shell, shows_answer, arguments->script.count || arguments->out || browses_answer(arguments));
    for (size_t i = 0; i < arguments->script.count && !shell_is_done(shell) && !console->output_failed; i++) {
        const struct script_item *item = &arguments->script.items[i];
        if (item->is_file)
            shell_execute_file(shell, item->text);
        else
            shell_execute(shell, item->text);
    }
    if (arguments->action == ACTION_DIFF || arguments->action == ACTION_WHY || arguments->action == ACTION_CHECK) {
        int verdict = shell_exit_status(shell);
        if (browses_answer(arguments)) browse_answer(shell, NULL, console);
        return verdict;
    }
    if (arguments->batch && arguments->script.count == 0) shell_run_plainly(shell);
    if (!arguments->batch && !shell_is_done(shell)) hand_over(arguments->ui, shell, console);
    return shell_exit_status(shell);
}

static gdbg_status *guard_out(const struct debugger *debugger, const char *path) {
    return path ? status_prefix(input_files_guard(&debugger->inputs, path, INPUT_ANY), "--out") : NULL;
}

static gdbg_status *write_fetches(const struct debugger *debugger, const char *path, bool has_failed) {
    TRY(guard_out(debugger, path)); // commands may have read more files
    SCOPED(named_tensors) arrays = {0};
    TRY(containers_spread(&debugger->fetched, &arrays));
    if (debugger->has_fetched) return status_prefix(npz_write(path, &arrays), "--out");
    return has_failed ? NULL
                      : status_new(GDBG_FAILED_PRECONDITION, "--out: no run has finished, so %s was not written", path);
}

// `diff` is NULL unless the debugger is its side A.
static int serve(const struct arguments *arguments, struct debugger *debugger, const struct diff *diff,
                 struct console *console) {
    AUTO(shell) shell = NULL;
    gdbg_status *error = guard_out(debugger, arguments->out);
    if (!error) error = shell_new(debugger, console_sink(console), &shell);
    if (!error && diff) error = hand_diff_over(arguments, diff, shell);
    if (error) return fail(console, error, EXIT_BAD_INPUT);

    int exit_status = interact(arguments, shell, console);
    if (arguments->out) error = write_fetches(debugger, arguments->out, exit_status != 0);
    AUTO(gdbg_status) closing = debugger_close(debugger);
    if (!error) error = STEAL(closing);
    console->json = false; // each command has had its one line
    int late_status = error ? fail(console, error, EXIT_BAD_INPUT) : 0;
    return exit_status && late_status != EXIT_INTERRUPTED ? exit_status : late_status;
}

static int debug(const struct arguments *arguments, struct console *console) {
    struct notifier notifier = console_notifier(console);
    AUTO(debugger) debugger = NULL;
    bool run_failed = false;
    gdbg_status *error = arguments->action == ACTION_INSPECT
                             ? debugger_inspect(&arguments->debugger, &notifier, &debugger)
                             : debugger_open(&arguments->debugger, &notifier, &debugger, &run_failed);
    if (error) return fail(console, error, run_failed ? EXIT_RUN_FAILED : EXIT_BAD_INPUT);
    return serve(arguments, debugger, NULL, console);
}

// Commands, --out and --keep-dumps apply to side A, at the run that was compared.
static int compare(const struct arguments *arguments, struct console *console) {
    struct notifier notifier = console_notifier(console);
    SCOPED(diff) diff = {.notifier = &notifier};
    gdbg_status *error = show_diff(arguments, console, &diff);
    bool goes_on =
        arguments->script.count || arguments->out || arguments->debugger.keep_dumps || browses_answer(arguments);
    struct debugger *debugger = NULL;
    if (!error && goes_on) error = diff_debugger(&diff, &debugger);
    const struct debugger *other = diff.sides[SIDE_B].debugger;
    if (!error && debugger && other) error = input_files_add_all(&debugger->inputs, &other->inputs);
    if (error) return fail(console, error, diff.run_has_failed ? EXIT_RUN_FAILED : EXIT_BAD_INPUT);
    int exit_status = debugger ? serve(arguments, debugger, &diff, console) : 0;
    int verdict = exit_status_of_verdict(comparison_verdict(&diff.comparison));
    return verdict && exit_status != EXIT_INTERRUPTED ? verdict : exit_status;
}

// `refusal` is why the command line needed Python and has not gone there, or NULL.
static int act(int argc, char **argv, gdbg_status *refusal) {
    SCOPED(arguments) arguments = {0};
    gdbg_status *error = arguments_parse(argc, argv, &arguments);
    SCOPED(console) console = {
        .json = arguments.debugger.json, .interrupt = &signals_interrupt, .termination = &signals_termination};
    if (refusal) {
        status_free(error);
        error = refusal;
    }
    if (!error && arguments.transcript) error = console_open_transcript(&console, arguments.transcript);
    if (error) return fail(&console, error, EXIT_BAD_INPUT);
    memory_limit_set(arguments.memory_limit, buffer_pool_trim);
    int exit_status = 0;
    switch (arguments.action) {
    case ACTION_HELP: arguments_print_help(stdout); break;
    case ACTION_VERSION: puts("gdbg " GDBG_VERSION); break;
    case ACTION_DIFF: exit_status = compare(&arguments, &console); break;
    case ACTION_REDUCE: error = reduce_model(&arguments, &console, &exit_status); break;
    case ACTION_DEVICES: error = show_devices(&console); break;
    case ACTION_SHOW: error = show_model(&arguments, &console); break;
    case ACTION_PRECISION: error = show_precision(&arguments, &console, &exit_status); break;
    default: exit_status = debug(&arguments, &console);
    }
    if (error) exit_status = fail(&console, error, EXIT_BAD_INPUT);
    if (signals_interrupt) exit_status = EXIT_INTERRUPTED; // the output may have been cut short
    struct notifier notifier = console_notifier(&console);
    notify_if_memory_ran_short(&notifier);
    bool output_failed = console.output_failed || fflush(stdout) != 0;
    if (output_failed) fputs("error: standard output could not be written\n", stderr);
    return exit_status || !(output_failed || console.lost_text) ? exit_status : EXIT_BAD_INPUT;
}

int main(int argc, char **argv) {
    gdbg_status *refusal = python_take_over(argv); // first, so that a script gets the user's environment and signals
    // NOLINTBEGIN(concurrency-mt-unsafe): no thread has started
    // OpenBLAS, loaded on first use, must start no threads of its own: gdbg's pool calls it on tiles.
    setenv("OPENBLAS_NUM_THREADS", "1", true);
    setenv("OMP_NUM_THREADS", "1", true);
    setlocale(LC_CTYPE, ""); // only this part, so that numbers keep their point
    // NOLINTEND(concurrency-mt-unsafe)
    signals_install();
    interrupt_heed(&signals_interrupt);
    int exit_status = act(argc, argv, refusal);
    signals_pass_on();
    return exit_status;
}
