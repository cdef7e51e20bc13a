#include "ui/program/precision.h"

#include "base/interrupt.h"
#include "runtime/rewrite/float_roles.h"
#include "src/debugger/debugger.h"
#include "src/debugger/running.h"
#include "src/job/advice.h"
#include "src/precision/mixed_file.h"
#include "src/views/precision_view.h"
#include "ui/program/browse.h"

enum { DEFAULT_WIDTH = 100 };

// The page's links lead into the model as it runs in the type that was tried.
static gdbg_status *browse(const struct arguments *arguments, struct page *page, struct console *console) {
    struct notifier notifier = console_notifier(console);
    console->messages.heard = console->messages.line_count; // opening it again repeats them
    struct debugger_options options = arguments->debugger;
    options.precision = arguments->dtype;
    options.plain = false;
    AUTO(debugger) debugger = NULL;
    TRY(debugger_open(&options, &notifier, &debugger, &(bool){false}));
    status_free(
        debugger_run(debugger, &(struct run_order){.times = 1, .unwatched = true})); // the title shows a failure
    AUTO(shell) shell = NULL;
    TRY(shell_new(debugger, console_sink(console), &shell));
    browse_answer(shell, page, console);
    return debugger_close(debugger);
}

// The page is shown even if the file cannot be written.
static gdbg_status *report(const struct arguments *arguments, const struct precision *precision,
                           struct console *console) {
    const char *path = arguments->output;
    AUTO(gdbg_status) unwritten = NULL;
    if (path && judgement_passes(&precision->mixed))
        unwritten = status_prefix(mixed_file_write(precision, path), "-o");
    else if (path)
        unwritten = status_new(GDBG_FAILED_PRECONDITION, "-o: no mixed model holds, so %s was not written", path);
    if (unwritten && (console->json || unwritten->code == GDBG_CANCELLED)) return STEAL(unwritten);
    AUTO(page) page = NULL;
    TRY(page_new(console->json, &page));
    size_t width = console_size().columns;
    struct precision_style style = {width ? width : DEFAULT_WIDTH, arguments->all, unwritten ? NULL : path};
    TRY(precision_view(precision, &style, page));
    console_show(console, page, false);
    if (!unwritten && browses_answer(arguments)) return browse(arguments, page, console);
    return STEAL(unwritten);
}

// The exit status of any other error is that of bad input.
static gdbg_status *report_failed_run(gdbg_status *error, struct console *console, int *exit_status) {
    if (interrupt_caused(error)) return error;
    console_show_error(console, error);
    status_free(error);
    *exit_status = EXIT_RUN_FAILED;
    return NULL;
}

gdbg_status *show_precision(const struct arguments *arguments, struct console *console, int *exit_status) {
    struct notifier notifier = console_notifier(console);
    AUTO(debugger) debugger = NULL;
    enum dtype dtype = DT_INVALID;
    bool run_failed = false;
    if (!arguments->dtype) return INVALID("`gdbg precision` needs a type to try, as in `--dtype float16`");
    TRY(status_prefix(float_type_parse(arguments->dtype, &dtype), "--dtype"));
    gdbg_status *error = debugger_open(&arguments->debugger, &notifier, &debugger, &run_failed);
    if (run_failed) return report_failed_run(error, console, exit_status);
    TRY(error);
    if (arguments->output) TRY(status_prefix(mixed_file_check(debugger, dtype, arguments->output), "-o"));

    if (session_env(debugger->session)->device) notify(&notifier, "`gdbg precision` does its runs on CPU:0.");
    SCOPED(precision) precision = {debugger, dtype, arguments->rtol};
    error = precision_analyse(&precision);
    if (precision.run_has_failed) {
        error = advise(debugger->session, driver_next_job(&debugger->driver), error);
        return report_failed_run(error, console, exit_status);
    }
    TRY(error);
    TRY(report(arguments, &precision, console));
    *exit_status = judgement_passes(&precision.plain) ? 0 : EXIT_FINDING;
    return NULL;
}
