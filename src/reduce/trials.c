#include "src/reduce/trials.h"

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/number.h"
#include "src/reduce/check_command.h"

#include <inttypes.h>
#include <unistd.h>

#define QUIET_SECONDS 0.5
#define SECONDS_BETWEEN 0.2

static void make_current(struct model_reducer *reducer, struct candidate *candidate) {
    graph_survey_free(&reducer->survey);
    if (reducer->current != reducer->best) candidate_free(reducer->current);
    reducer->current = candidate;
}

void reducer_return_to_best(struct model_reducer *reducer) {
    if (reducer->current != reducer->best) make_current(reducer, reducer->best);
}

void model_reducer_free(struct model_reducer *reducer) {
    const struct notifier *notifier = reducer->original->notifier;
    if (reducer->trial_count) notifier->progress(notifier->context, NULL);
    make_current(reducer, NULL);
    candidate_free(reducer->best);
    text_free(&reducer->refusal);
}

static void show_progress(struct model_reducer *reducer) {
    double now = clock_seconds();
    if (reducer->progress_due == 0) reducer->progress_due = now + QUIET_SECONDS;
    if (now < reducer->progress_due || !reducer->best) return;
    reducer->progress_due = now + SECONDS_BETWEEN;
    struct program_size size = reducer->best->size;
    SCOPED(text) line = {0};
    text_printf(&line, "trial %" PRIu64 ": down to %zu node%s, %" PRIu64 " run%s and %sB; Ctrl-C keeps that",
                reducer->trial_count, size.nodes, PLURAL(size.nodes), size.runs, PLURAL(size.runs),
                NUMBER_BYTES(size.bytes));
    const struct notifier *notifier = reducer->original->notifier;
    notifier->progress(notifier->context, text_string(&line));
}

// Judging. A candidate that lacks the fault gives an error that says so.

static gdbg_status *lacks_fault(const struct program_fault *found) {
    if (found->kind == FAULT_NONE) return INVALID("it runs with no fault");
    return INVALID("it has another fault: %.*s", (int)strcspn(text_string(&found->words), "\n"),
                   text_string(&found->words));
}

static gdbg_status *judge_by_why(const struct model_reducer *reducer, struct candidate *candidate,
                                 struct model *written) {
    SCOPED(verdict) verdict = {0};
    const struct program_fault *found = &candidate->fault;
    TRY(fault_find(candidate->debugger, &verdict, &candidate->fault));
    if (reducer->current ? !fault_equals(&reducer->current->fault, found) : !fault_resembles(reducer->fault, found))
        return lacks_fault(found);
    return candidate_declare_outputs(candidate, written);
}

static gdbg_status *with_last_line(gdbg_status *status, const char *log) {
    AUTO(mapped_file) file = NULL;
    if (!status_ok(mapped_file_open(log, &file))) return status;
    struct bytes text = file->bytes;
    while (text.size && text.data[text.size - 1] == '\n') text.size--;
    const char *newline = text.size ? memrchr(text.data, '\n', text.size) : NULL;
    if (newline) text = (struct bytes){newline + 1, (size_t)(text.data + text.size - newline - 1)};
    return text.size ? status_append(status, ". Its last line was: %.*s", BYTES_ARGS(text)) : status;
}

// A command would fail for a candidate that is merely broken, so it is spared those.
static gdbg_status *judge_by_command(struct model_reducer *reducer, struct candidate *candidate,
                                     struct model *written) {
    enum { CANNOT_EXECUTE = 126, NO_SUCH_COMMAND = 127 };
    TRY(fault_find_failure(candidate->debugger, &candidate->fault));
    if (candidate->fault.kind && !fault_resembles(reducer->fault, &candidate->fault))
        return lacks_fault(&candidate->fault);
    TRY(candidate_declare_outputs(candidate, written));
    const char *log = path_join(&candidate->arena, reducer->workplace, "output");
    TRY(ALLOCATED(log));
    int exit_status = 0;
    reducer->check_count++;
    gdbg_status *status = check_command_run(reducer->check, candidate->folder, log, &exit_status);
    if (!status && (exit_status == CANNOT_EXECUTE || exit_status == NO_SUCH_COMMAND))
        status = with_last_line(INVALID("the command cannot be run"), log);
    else if (!status && (!exit_status || (reducer->current && exit_status != reducer->check_status)))
        status = with_last_line(INVALID("the command exits with %d", exit_status), log);
    if (!status) reducer->check_status = exit_status;
    unlink(log);
    return status;
}

static gdbg_status *test(struct model_reducer *reducer, const struct excerpt *excerpt, struct candidate **out) {
    SCOPED(excerpt_model) made = {0};
    // A framework that knew the sizes might refuse to load a model that is going to fail.
    TRY(excerpt_make_model(excerpt, reducer->fault->kind == FAULT_FAILURE, &made));
    reducer->trial_count++;
    show_progress(reducer);
    SCOPED(text) folder = {0};
    text_printf(&folder, "%s/%" PRIu64, reducer->workplace, reducer->trial_count);
    TRY(text_status(&folder));
    TRY(candidate_new(excerpt, &made, folder.data, reducer->original, out));
    return reducer->check ? judge_by_command(reducer, *out, made.model) : judge_by_why(reducer, *out, made.model);
}

// As against those of the machine: its memory, its disk, Ctrl-C.
static bool is_fault_of_candidate(const gdbg_status *status) {
    return status->code == GDBG_INVALID_ARGUMENT || status->code == GDBG_UNIMPLEMENTED ||
           status->code == GDBG_NOT_FOUND || status->code == GDBG_FAILED_PRECONDITION ||
           status->code == GDBG_OUT_OF_RANGE || status->code == GDBG_INTERNAL || status->code == GDBG_DEADLOCK;
}

gdbg_status *reducer_try(struct model_reducer *reducer, gdbg_status *cutting, const struct excerpt *excerpt,
                         bool *holds) {
    AUTO(candidate) candidate = NULL;
    AUTO(gdbg_status) status = cutting ? cutting : test(reducer, excerpt, &candidate);
    *holds = !status;
    if (status && !is_fault_of_candidate(status)) return STEAL(status);
    if (status) {
        text_truncate(&reducer->refusal, 0);
        text_add(&reducer->refusal, status->message);
        return interrupt_check();
    }
    make_current(reducer, STEAL(candidate));
    if (reducer->best && program_is_larger(reducer->current->size, reducer->best->size)) return NULL;
    candidate_free(reducer->best);
    reducer->best = reducer->current;
    return NULL;
}

gdbg_status *reducer_survey(struct model_reducer *reducer, const struct graph_survey **out) {
    *out = &reducer->survey;
    if (reducer->survey.debugger) return NULL;
    struct debugger *debugger = reducer->current->debugger;
    reducer->survey = (struct graph_survey){debugger, debugger->driver.furthest};
    return graph_survey_take(&reducer->survey);
}

gdbg_status *reducer_excerpt(struct model_reducer *reducer, struct excerpt *out) {
    const struct graph_survey *survey = NULL;
    TRY(reducer_survey(reducer, &survey));
    return cut_graph(survey, (struct graph_cut){1, survey->run_count}, out);
}
