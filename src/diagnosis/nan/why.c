#include "src/diagnosis/nan/why_context.h"

#include "src/debugger/moving.h"
#include "src/diagnosis/history/earlier_runs.h"

static void drop_traces(struct verdict *verdict) {
    for (size_t i = 0; i < verdict->traces.count; i++) trace_free(verdict->traces.items[i]);
    verdict->traces.count = 0;
}

void verdict_free(struct verdict *verdict) {
    cause_free(&verdict->cause);
    harm_free(&verdict->harm);
    drop_traces(verdict);
    free(verdict->traces.items);
    free(verdict->origins.items);
    free(verdict->path.items);
    free(verdict->bystanders.items);
    *verdict = (struct verdict){0};
}

static void inquiry_free(struct inquiry *inquiry) {
    kernel_registry_free(&inquiry->stand_in);
    free(inquiry->bystander_places);
}

static gdbg_status *follow(struct inquiry *inquiry) {
    drop_traces(inquiry->verdict);
    TRY(inquiry->debugger->session ? follow_runs(inquiry) : follow_dumps(inquiry));
    return find_origins(inquiry->verdict);
}

static gdbg_status *explain(struct inquiry *inquiry) {
    struct verdict *verdict = inquiry->verdict;
    struct cause *cause = &verdict->cause;
    TRY(find_bystanders(inquiry));
    TRY(cause_find(inquiry->registry, verdict->origins.items[0], cause));
    if (cause->large_variable && inquiry->debugger->session)
        TRY(measure_growth(inquiry, cause->large_variable, &cause->growth));
    cause_choose_remedy(cause);
    return NULL;
}

// Harm that leaves no NaN to see is sought only when there is none.
static gdbg_status *inquire(struct inquiry *inquiry) {
    struct verdict *verdict = inquiry->verdict;
    bool has_ended = inquiry->debugger->session && inquiry->debugger->driver.phase != PHASE_PAUSED &&
                     inquiry->debugger->driver.phase != PHASE_FAILED;
    bool has_failed = inquiry->debugger->session && inquiry->debugger->driver.phase == PHASE_FAILED;
    TRY(follow(inquiry));
    if (verdict->origins.count) return explain(inquiry);
    if (inquiry->question->tensor || has_failed) return NULL;
    bool found = false;
    TRY(has_ended ? search_runs(inquiry, &found) : search_trace(inquiry, verdict->traces.items[0], &found));
    if (!found) return NULL;
    TRY(follow(inquiry));
    if (verdict->origins.count) return explain(inquiry);
    return status_new(GDBG_INTERNAL, "a NaN or Inf does harm, and its trail is lost");
}

static gdbg_status *inquire_by_replay(struct driver *driver, void *context) {
    struct inquiry *inquiry = context;
    inquiry->origin = past_origin(driver);
    return inquire(inquiry);
}

gdbg_status *debugger_why(struct debugger *debugger, const struct question *question, struct verdict *out) {
    SCOPED(inquiry) inquiry = {debugger, question, out};
    out->run = out->current_run = out->first_run = out->last_run = debugger_run_number(debugger);
    if (debugger->session && out->run == 0) {
        return status_new(GDBG_FAILED_PRECONDITION,
                          "nothing has run yet: `run -f bad_fetch` runs until a fetch holds NaN or Inf");
    }
    if (!debugger->session) TRY(kernel_registry_init(&inquiry.stand_in));
    inquiry.registry = debugger->session ? session_registry(debugger->session) : &inquiry.stand_in;
    return debugger->session ? debugger_side_trip(debugger, inquire_by_replay, &inquiry) : inquire(&inquiry);
}
