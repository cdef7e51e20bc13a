// `check`, and `gdbg check`.
#include "src/commands/checking.h"

#include "src/commands/tables.h"
#include "src/debugger/moving.h"
#include "src/diagnosis/check/check.h"
#include "src/views/capture_view.h"
#include "src/views/check_view.h"
#include "src/views/why_view.h"

struct check_args {
    int64_t runs;
    bool all;
};

// The debugger goes to a run that has failed, since that is what the user will want to look into.
static gdbg_status *show_failure(struct shell *shell, uint64_t run, struct page *page) {
    gdbg_status *error = debugger_travel(shell->debugger, (struct mark){run}, NULL, STOP_STEP);
    if (!error || shell->debugger->stop != STOP_FAILED) return error;
    shell_note_failure(shell, error);
    run_error_view(shell->failure, &shell->failure_place, page);
    page_row(page);
    return NULL;
}

// `*fault` is how a captured program went wrong, if nothing that was found says so.
static gdbg_status *check_and_show(struct shell *shell, struct check_args args, struct check_report *report,
                                   struct departure *fault, struct page *page) {
    uint64_t failed_run = 0;
    TRY(debugger_check(shell->debugger, (uint64_t)args.runs, report, &failed_run));
    if (failed_run) TRY(show_failure(shell, failed_run, page));
    if (!failed_run && !report_fault_count(report)) TRY(find_recorded_fault(report->model, fault));
    recorded_fault_view(report->model, fault, page);
    if (fault->run) page_say(page, STYLE_WARNING, "What follows does not explain that.");
    TRY(check_view(report, args.all, shell_screen(shell), page));
    if (debugger_is_live(shell->debugger)) fidelity_view(report->model, &shell->debugger->fidelity, page);
    return NULL;
}

static gdbg_status *check(struct shell *shell, const void *args, struct page *page) {
    SCOPED(check_report) report = {0};
    return check_and_show(shell, *(const struct check_args *)args, &report, &(struct departure){0}, page);
}

static gdbg_status *check_as_action(struct shell *shell, bool stays, struct page *page) {
    SCOPED(check_report) report = {0};
    struct departure fault = {0};
    TRY(check_and_show(shell, (struct check_args){.all = true}, &report, &fault, page));
    if (report_fault_count(&report) || fault.run)
        shell_note_status(shell, fault.kind == DEPARTS_BY_FINISHING ? EXIT_RUN_FAILED : EXIT_FINDING);
    if (!stays || shell->failure) return NULL;
    return debugger_travel(shell->debugger, (struct mark){report.first_run + report.run_count - 1}, NULL, STOP_STEP);
}

gdbg_status *check_program(struct shell *shell, struct page *page) { return check_as_action(shell, false, page); }
gdbg_status *check_program_and_stay(struct shell *shell, struct page *page) {
    return check_as_action(shell, true, page);
}

const struct command checking_commands[] = {
    {"check", NULL, "Say what is wrong with a model that has no NaN to show.", check,
     ARGS(check_args, {"--all", ARG_FLAG, offsetof(struct check_args, all), "List every trained variable.", "-a"},
          {"--times", ARG_NUMBER, offsetof(struct check_args, runs),
           "How many runs to check, from the first. Default: the program's, or up to 200.", "-t", "N", .least = 1}),
     "check -t 5",
     "It looks for dead and saturated units, gradients that vanish, explode or are blocked, unscaled inputs, constant "
     "outputs, a softmax taken twice, accidental broadcasts, integers that wrap round and hidden NaN. It also shows "
     "the loss, and each trained variable's gradient and update. The debugger stays where it is, unless a run fails. "
     "On a dump it judges the current run."},
    {0},
};
