#include "src/diagnosis/trace/run_trace.h"

#include "runtime/state/variable.h"
#include "src/diagnosis/trace/tracer.h"

// The initialisers

uint64_t replay_earliest_run(const struct debugger *debugger) { return debugger->init_log.before ? 0 : 1; }

// NOLINTBEGIN(readability-non-const-parameter): the observer's signature
static gdbg_status *observe_before(void *tracer, const struct execution *execution, bool *pause) {
    (void)pause;
    return tracer_before(tracer, MAIN_THREAD, execution);
}

static gdbg_status *observe_after(void *tracer, const struct execution *execution, bool *pause) {
    (void)pause;
    return tracer_after(tracer, MAIN_THREAD, execution);
}
// NOLINTEND(readability-non-const-parameter)

struct restart {
    const struct init_log *init_log;
    const struct observer *observer;
};

static gdbg_status *repeat_init_log(void *context) {
    const struct restart *restart = context;
    return init_log_repeat(restart->init_log, restart->observer);
}

static gdbg_status *start_over(struct debugger *debugger, const struct observer *observer) {
    gdbg_status *error =
        driver_start_over(&debugger->driver, repeat_init_log, &(struct restart){&debugger->init_log, observer});
    if (error && error->code == GDBG_CANCELLED) atomic_store(debugger->notifier->interrupt, false);
    return error;
}

gdbg_status *replay_recover_history(struct debugger *debugger) {
    struct timeline *timeline = &debugger->driver.timeline;
    if (!timeline->forgets || !debugger->init_log.before) return NULL;
    timeline->forgets = false;
    return start_over(debugger, NULL);
}

static gdbg_status *trace_initialisers(struct debugger *debugger, struct tracer *tracer) {
    size_t node_count = debugger->model->nodes.count;
    AUTO_FREE uint8_t *watches = NULL;
    TRY(NEW(watches, node_count));
    memset(watches, WATCH_BEFORE | WATCH_AFTER, node_count);
    return start_over(debugger, &(struct observer){watches, observe_before, observe_after, tracer});
}

// The runs

static struct execution execution_of(const struct event *event) {
    return (struct execution){event->run, event->node, event->outputs, event->fed};
}

static gdbg_status *hear_before(void *tracer, const struct event *event) {
    struct execution execution = execution_of(event);
    return tracer_before(tracer, event->thread, &execution);
}

static gdbg_status *hear_after(void *tracer, const struct event *event) {
    struct execution execution = execution_of(event);
    TRY(tracer_after(tracer, event->thread, &execution));
    const edit_list *edits = &event->driver->timeline.edits;
    for (size_t i = 0; i < edits->count; i++) {
        const struct edit *edit = &edits->items[i];
        if (edit->kind == EDIT_OUTPUT && edit->at.node == event->node && event->outputs[edit->slot] == edit->value)
            tracer_note_injection(tracer, event->thread, event->node, edit->slot);
    }
    return NULL;
}

static gdbg_status *end_trace(const struct driver *driver, struct tracer *tracer) {
    const edge_list *fetches = driver->phase == PHASE_FINISHED ? &driver_job(driver)->fetches : NULL;
    return tracer_end(tracer, driver->at.thread, driver_current_run(driver), fetches);
}

gdbg_status *replay_trace(struct debugger *debugger, struct mark origin, uint64_t first, uint64_t last,
                          struct trace **out) {
    struct driver *driver = &debugger->driver;
    AUTO(trace) trace = NULL;
    TRY(trace_new(debugger->model, debugger_pool(debugger), &trace));
    trace->first_run = trace->last_run = first;
    AUTO(tracer) tracer = NULL;
    TRY(tracer_new(trace, debugger->session, &tracer));
    TRY(first ? driver_rewind(driver, first) : trace_initialisers(debugger, tracer));
    TRY(tracer_variables(tracer));
    struct listener listener = {WATCH_BEFORE | WATCH_AFTER, NULL, hear_before, hear_after, tracer,
                                .hears_all_threads = true};
    for (uint64_t run = MAX(first, 1); run <= last; run++) {
        if (driver_in_run(driver)) driver_drop_run(driver);
        trace->last_run = run;
        TRY(earlier_run_replay(driver, origin, run, listener));
    }
    TRY(end_trace(driver, tracer));
    *out = STEAL(trace);
    return NULL;
}

gdbg_status *replay_variable(struct debugger *debugger, uint64_t run, resource_id variable, gdbg_tensor **out) {
    TRY(driver_rewind(&debugger->driver, run));
    *out = variable_peek(session_env(debugger->session)->store, variable);
    return NULL;
}

gdbg_status *trace_next_step(struct debugger *debugger, struct trace **out) {
    const struct driver *driver = &debugger->driver;
    AUTO(trace) trace = NULL;
    TRY(trace_new(debugger->model, debugger_pool(debugger), &trace));
    AUTO(tracer) tracer = NULL;
    TRY(tracer_new(trace, debugger->session, &tracer));
    struct execution execution = {driver_current_run(driver), driver->at.node};
    TRY(tracer_before(tracer, driver->at.thread, &execution));
    TRY(end_trace(driver, tracer));
    *out = STEAL(trace);
    return NULL;
}

// A run that has failed

bool stands_at_failed_node(const struct debugger *debugger) {
    const struct driver *driver = &debugger->driver;
    return driver->phase == PHASE_FAILED && driver->at.node &&
           run_next_node(driver_current_run(driver)) == driver->at.node;
}

struct failure_study {
    struct debugger *debugger;
    uint64_t earlier_runs;
    gdbg_status *(*study)(const struct trace *trace, void *context);
    void *context;
};

static gdbg_status *trace_and_study(struct driver *driver, void *context) {
    const struct failure_study *failure = context;
    struct mark origin = side_trip_origin(driver);
    const struct node *failed = driver->at.node;
    bool on_runner = driver->at.thread != MAIN_THREAD; // whose run may have begun during an earlier one of ours
    TRY(replay_recover_history(failure->debugger));
    uint64_t first = origin.run - MIN(MAX(failure->earlier_runs, on_runner), origin.run - 1);
    AUTO(trace) trace = NULL;
    TRY(replay_trace(failure->debugger, origin, first, origin.run, &trace));
    return trace->next && trace->next->node == failed ? failure->study(trace, failure->context) : NULL;
}

gdbg_status *study_failed_run(struct debugger *debugger, uint64_t earlier_runs,
                              gdbg_status *(*study)(const struct trace *trace, void *context), void *context,
                              bool *is_too_far) {
    enum { MOST_RUNS_REDONE = 100 };
    const struct driver *driver = &debugger->driver;
    if (driver->timeline.forgets && !debugger->init_log.before) return NULL;
    *is_too_far = driver->timeline.forgets && driver->at.run > MOST_RUNS_REDONE;
    return *is_too_far ? NULL
                       : debugger_side_trip(debugger, trace_and_study,
                                            &(struct failure_study){debugger, earlier_runs, study, context});
}
