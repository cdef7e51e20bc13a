// `why`, and `gdbg why`.
#include "src/commands/tables.h"

#include "src/debugger/moving.h"
#include "src/diagnosis/nan/hunt.h"
#include "src/views/capture_view.h"
#include "src/views/why_view.h"

struct why_args {
    struct question question;
    bool all;
};

// A run's error is the answer, but if it names no origin and the failed node was given NaN or Inf, there is more to
// say.
static gdbg_status *show_finding(struct shell *shell, struct why_answer answer, struct page *page) {
    struct debugger *debugger = shell->debugger;
    const gdbg_status *failure =
        !answer.question->tensor && debugger->driver.phase == PHASE_FAILED ? shell->failure : NULL;
    if (failure) run_error_view(failure, &shell->failure_place, page);
    if (failure && (answer.verdict->concern != CONCERN_INPUT || failure->details[STATUS_ORIGIN])) return NULL;
    if (failure) page_row(page);
    answer.job = debugger_is_live(debugger) ? driver_job(&debugger->driver) : NULL;
    return why_view(&answer, page);
}

// NULL if there is none, or if a run failed inside a function.
static const struct node *blamed_node(const struct shell *shell, const struct verdict *verdict) {
    if (verdict->origins.count) {
        const struct trace_value *origin = verdict->origins.items[0];
        return origin->step ? origin->step->node : origin->name.node;
    }
    const gdbg_status *failure = shell->debugger->driver.phase == PHASE_FAILED ? shell->failure : NULL;
    if (!failure || !failure->details[STATUS_NODE] || failure->details[STATUS_FUNCTION]) return NULL;
    return graph_node(&debugger_model(shell->debugger)->main, bytes_of(failure->details[STATUS_NODE]));
}

// A replay in which nothing is found does not clear a program that went wrong. `*fault` is how it did, if so.
static gdbg_status *show_answer(struct shell *shell, struct why_answer answer, struct departure *fault,
                                struct page *page) {
    const struct debugger *debugger = shell->debugger;
    const struct model *model = debugger_model(debugger);
    if (!answer.question->tensor && !answer.verdict->origins.count && debugger->driver.phase != PHASE_FAILED)
        TRY(find_recorded_fault(model, fault));
    recorded_fault_view(model, fault, page);
    answer.is_of_replay_alone = fault->run || debugger->fidelity.departure.run;
    TRY(show_finding(shell, answer, page));
    replica_view(model, blamed_node(shell, answer.verdict), page);
    fidelity_view(model, &debugger->fidelity, page);
    return NULL;
}

static gdbg_status *why(struct shell *shell, const void *untyped, struct page *page) {
    const struct why_args *args = untyped;
    SCOPED(verdict) verdict = {0};
    TRY(debugger_why(shell->debugger, &args->question, &verdict));
    return show_answer(shell, (struct why_answer){&args->question, &verdict, args->all}, &(struct departure){0}, page);
}

gdbg_status *hunt_and_explain(struct shell *shell, struct page *page) {
    struct debugger *debugger = shell->debugger;
    SCOPED(data_pass) pass = {0};
    gdbg_status *failure = NULL;
    debugger->has_told_of_departure = true;
    TRY(debugger_hunt(debugger, &pass, &failure));
    if (failure) shell_note_failure(shell, failure);
    bool ran_dry = debugger->last_run && !debugger->options->runs;
    const struct question question = {
        .number = ANY_EXECUTION, .of_all_runs = true, .trial_seconds = USUAL_TRIAL_SECONDS};
    SCOPED(verdict) verdict = {0};
    TRY(debugger_why(debugger, &question, &verdict));
    if (verdict.run != verdict.current_run)
        TRY(debugger_travel(debugger, (struct mark){verdict.run}, NULL, STOP_FILTER));
    verdict.current_run = verdict.run;
    struct why_answer answer = {&question, &verdict};
    answer.has_queues = pass.stages.count;
    if (pass.stages.count || pass.iterators_read)
        answer.pipeline = ran_dry || data_pass_is_finished(&pass) ? PIPELINE_FINISHED : PIPELINE_UNFINISHED;
    struct departure fault = {0};
    TRY(show_answer(shell, answer, &fault, page));
    if ((verdict.origins.count || fault.run) && !shell->exit_status)
        shell->exit_status = fault.kind == DEPARTS_BY_FINISHING ? EXIT_RUN_FAILED : EXIT_FINDING;
    return NULL;
}

const struct command diagnosing_commands[] = {
    {"why", NULL, "Name the node that first made a NaN or Inf, and say how.", why,
     ARGS(why_args, {"--all", ARG_FLAG, offsetof(struct why_args, all), "Leave out no step of the path.", "-a"},
          {"--number", ARG_NUMBER, offsetof(struct why_args, question.number),
           "Which execution of the tensor, from 0. Default: the first that is bad.", "-n", "I", .least = -INT64_MAX,
           .fallback = ANY_EXECUTION},
          {"--trials", ARG_NUMBER, offsetof(struct why_args, question.trial_seconds),
           "How long to spend on trying cures by replay. Default 3; 0 tries none.", NULL, "SECONDS",
           .fallback = USUAL_TRIAL_SECONDS},
          {"TENSOR", ARG_TENSOR, offsetof(struct why_args, question.tensor),
           "A tensor or a variable, then any slice. Default: whatever has come to harm.", .optional = true}),
     "why",
     "It follows the bad elements back through calls, loops, queues and variables, into earlier runs if need be, so a "
     "mask or a branch that did no harm is not blamed. In a run that has failed or is paused, it starts from the "
     "inputs of the node that is next. If nothing that matters is bad, it looks for a NaN or Inf that vanished and "
     "left a wrong number behind."},
    {0},
};
