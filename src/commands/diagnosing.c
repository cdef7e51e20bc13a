// `why`, and `gdbg why`.
#include "src/commands/tables.h"

#include "src/debugger/running.h"
#include "src/page/error.h"
#include "src/views/why_view.h"

struct why_args {
    struct question question;
    bool all;
};

// A run's error is the answer, but if it names no origin and the failed node was given NaN or Inf, there is more to
// say.
static gdbg_status *answer(struct shell *shell, const struct why_args *args, struct page *page, bool *found) {
    struct debugger *debugger = shell->debugger;
    const gdbg_status *failure =
        !args->question.tensor && debugger->driver.phase == PHASE_FAILED ? shell->failure : NULL;
    SCOPED(verdict) verdict = {0};
    TRY(debugger_why(debugger, &args->question, &verdict));
    *found = verdict.origins.count != 0;
    if (failure) page_add_error(page, failure);
    if (failure && (verdict.concern != CONCERN_INPUT || failure->details[STATUS_ORIGIN])) return NULL;
    if (failure) page_row(page);
    return why_view(&verdict, &args->question, args->all, page);
}

static gdbg_status *why(struct shell *shell, const void *args, struct page *page) {
    return answer(shell, args, page, &(bool){false});
}

gdbg_status *hunt_and_explain(struct shell *shell, struct page *page) {
    enum { DEFAULT_RUNS = 1000 };
    struct debugger *debugger = shell->debugger;
    struct run_order order = {.times = debugger->options->runs, .unwatched = true};
    TRY(filters_find(&debugger->filters, "bad_fetch", &order.filter));
    struct job *job = driver_next_job(&debugger->driver);
    if (!order.times)
        order.times =
            !status_ok(job_plan(job, debugger->session, debugger->notifier)) || !job_varies(job) ? 1 : DEFAULT_RUNS;
    gdbg_status *error = debugger_run(debugger, &order);
    if (error && debugger->stop != STOP_FAILED) return error;
    if (error) shell_note_failure(shell, error);
    if (debugger->stop == STOP_INTERRUPTED) return status_new(GDBG_CANCELLED, "interrupted");
    bool found = false;
    TRY(answer(shell, &(struct why_args){.question.number = ANY_EXECUTION}, page, &found));
    if (found && !shell->exit_status) shell->exit_status = EXIT_FINDING;
    return NULL;
}

const struct command diagnosing_commands[] = {
    {"why", NULL, "Name the node that first made a NaN or Inf, and say how.", why,
     ARGS(why_args, {"--all", ARG_FLAG, offsetof(struct why_args, all), "Leave out no step of the path.", "-a"},
          {"--number", ARG_NUMBER, offsetof(struct why_args, question.number),
           "Which execution of the tensor, from 0. Default: the first that is bad.", "-n", "I", .least = -INT64_MAX,
           .fallback = ANY_EXECUTION},
          {"TENSOR", ARG_TENSOR, offsetof(struct why_args, question.tensor),
           "A tensor or a variable, then any slice. Default: the fetches, else the variables.", .optional = true}),
     "why",
     "It follows the bad elements back through calls, loops, queues and variables, into earlier runs if need be, so a "
     "mask or a branch that did no harm is not blamed. In a run that has failed or is paused, it starts from the "
     "inputs "
     "of the node that is next."},
    {0},
};
