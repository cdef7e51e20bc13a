#include "src/diagnosis/nan/why_context.h"

#include "base/interrupt.h"
#include "src/debugger/moving.h"
#include "src/diagnosis/history/earlier_runs.h"

static void drop_traces(struct verdict *verdict) {
    for (size_t i = 0; i < verdict->traces.count; i++) trace_free(verdict->traces.items[i]);
    verdict->traces.count = 0;
}

void verdict_free(struct verdict *verdict) {
    cause_free(&verdict->cause);
    harm_free(&verdict->search.harm);
    drop_traces(verdict);
    free(verdict->traces.items);
    free(verdict->origins.items);
    free(verdict->path.items);
    bystanders_free(&verdict->bystanders);
    *verdict = (struct verdict){0};
}

static void why_context_free(struct why_context *why) { kernel_registry_free(&why->own_registry); }

static gdbg_status *follow(struct why_context *why) {
    drop_traces(why->verdict);
    TRY(why->debugger->session ? follow_runs(why) : follow_dumps(why));
    return find_origins(why->verdict);
}

static gdbg_status *explain(struct why_context *why) {
    struct verdict *verdict = why->verdict;
    struct cause *cause = &verdict->cause;
    TRY(bystanders_find(&verdict->bystanders, why->registry, verdict->traces.items[0], &verdict->origins,
                        verdict->concern == CONCERN_HIDDEN));
    TRY(cause_find(why->registry, verdict->origins.items[0], cause));
    if (cause->large_variable && why->debugger->session)
        TRY(measure_growth(why, cause->large_variable, &cause->growth));
    cause_choose_remedy(cause);
    return NULL;
}

// Harm that leaves no NaN to see is sought only when there is none.
static gdbg_status *find_answer(struct why_context *why) {
    struct verdict *verdict = why->verdict;
    bool has_ended = why->debugger->session && why->debugger->driver.phase != PHASE_PAUSED &&
                     why->debugger->driver.phase != PHASE_FAILED;
    bool has_failed = why->debugger->session && why->debugger->driver.phase == PHASE_FAILED;
    TRY(follow(why));
    if (verdict->origins.count) return explain(why);
    if (why->question->tensor || has_failed) return NULL;
    struct harm_query query = {
        why->debugger,       why->registry, why->origin, why->question->of_all_runs, verdict->traces.items[0],
        &verdict->bystanders};
    TRY(has_ended ? harm_search_runs(&query, &verdict->search) : harm_search_trace(&query, &verdict->search));
    if (!verdict->search.found) return NULL;
    verdict->run = verdict->search.run;
    if (verdict->search.is_hidden) verdict->concern = CONCERN_HIDDEN;
    TRY(follow(why));
    if (verdict->origins.count) return explain(why);
    return status_new(GDBG_INTERNAL, "a NaN or Inf does harm, and its trail is lost");
}

static gdbg_status *find_answer_by_replay(struct driver *driver, void *context) {
    struct why_context *why = context;
    why->origin = side_trip_origin(driver);
    return find_answer(why);
}

gdbg_status *debugger_why(struct debugger *debugger, const struct question *question, struct verdict *out) {
    SCOPED(why_context) why = {debugger, question, out};
    out->run = out->current_run = debugger_run_number(debugger);
    out->search = (struct harm_report){.first_run = out->run, .last_run = out->run, .run = out->run};
    if (debugger->session && out->run == 0) {
        return status_new(GDBG_FAILED_PRECONDITION,
                          "nothing has run yet: `run -f bad_fetch` runs until a fetch holds NaN or Inf");
    }
    if (!debugger->session) TRY(kernel_registry_init(&why.own_registry));
    why.registry = debugger->session ? session_registry(debugger->session) : &why.own_registry;
    TRY(debugger->session ? debugger_side_trip(debugger, find_answer_by_replay, &why) : find_answer(&why));
    return interrupt_check(); // a kernel that was cut short has not told what it would have
}
