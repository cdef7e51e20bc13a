#include "src/diagnosis/inquiry.h"

#include "src/debugger/past.h"

void verdict_free(struct verdict *verdict) {
    cause_free(&verdict->cause);
    for (size_t i = 0; i < verdict->traces.count; i++) trace_free(verdict->traces.items[i]);
    free(verdict->traces.items);
    free(verdict->origins.items);
    free(verdict->path.items);
    free(verdict->bystanders.items);
    *verdict = (struct verdict){0};
}

static void inquiry_free(struct inquiry *inquiry) { kernel_registry_free(&inquiry->registry); }

static gdbg_status *conclude(struct inquiry *inquiry) {
    struct verdict *verdict = inquiry->verdict;
    TRY(find_origins(verdict));
    if (verdict->origins.count == 0) return NULL;
    struct cause *cause = &verdict->cause;
    TRY(cause_find(&inquiry->registry, verdict->origins.items[0], cause));
    if (cause->large_variable && inquiry->debugger->session)
        TRY(measure_growth(inquiry, cause->large_variable, &cause->growth));
    cause_choose_remedy(cause);
    return NULL;
}

static gdbg_status *inquire_by_replay(struct driver *driver, void *context) {
    struct inquiry *inquiry = context;
    inquiry->origin = past_origin(driver);
    TRY(follow_runs(inquiry));
    return conclude(inquiry);
}

gdbg_status *debugger_why(struct debugger *debugger, const struct question *question, struct verdict *out) {
    SCOPED(inquiry) inquiry = {debugger, question, out};
    out->run = debugger_run_number(debugger);
    if (debugger->session && out->run == 0) {
        return status_new(GDBG_FAILED_PRECONDITION,
                          "nothing has run yet: `run -f bad_fetch` runs until a fetch holds NaN or Inf");
    }
    TRY(kernel_registry_init(&inquiry.registry));
    if (debugger->session) return debugger_side_trip(debugger, inquire_by_replay, &inquiry);
    TRY(follow_dumps(&inquiry));
    return conclude(&inquiry);
}
