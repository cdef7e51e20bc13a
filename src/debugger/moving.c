#include "src/debugger/moving.h"

#include "runtime/graph/names.h"
#include "src/debugger/host.h"
#include "src/debugger/running.h"
#include "src/job/advice.h"
#include "src/job/choices.h"
#include "src/job/inner_tensors.h"

#include <inttypes.h>

void debugger_open_stepper(struct debugger *debugger) {
    if (debugger->stepper.open) return;
    debugger->stepper = (struct stepper){true, true, debugger->driver.at.run};
    timeline_set_savepoint(&debugger->driver.timeline);
}

void debugger_forget_stepper(struct debugger *debugger) {
    timeline_drop_savepoint(&debugger->driver.timeline);
    session_snapshot_free(debugger->stepper.start);
    debugger->stepper = (struct stepper){0};
}

void debugger_forget_future(struct debugger *debugger) {
    debugger->driver.furthest = debugger->driver.at.run;
    debugger->last_run = debugger_planned_runs(debugger);
}

void debugger_disown_dump(struct debugger *debugger) {
    if (debugger->recorder) recorder_revoke(debugger->recorder);
    recorder_release(STEAL(debugger->recorder));
    breakpoints_forget_values(&debugger->breakpoints);
}

gdbg_status *debugger_leave_run(struct debugger *debugger) {
    AUTO(recorder) recorder = STEAL(debugger->recorder);
    breakpoints_forget_values(&debugger->breakpoints);
    return recorder ? recorder_close(recorder, debugger->failure ? debugger->failure : DUMP_LEFT_UNFINISHED) : NULL;
}

static gdbg_status *run_error(struct debugger *debugger, gdbg_status *error) {
    debugger->run_has_failed |= error != NULL;
    const struct driver *driver = &debugger->driver;
    if (!error || driver->host) return error; // the advice is about flags
    return advise(debugger->session, driver_in_run(driver) ? driver_job(driver) : driver_next_job(driver), error);
}

static gdbg_status *check_run_exists(const struct debugger *debugger, uint64_t run) {
    struct host *host = debugger->driver.host;
    if (host && run > host->runs) {
        host->needs_call = true;
        return status_new(GDBG_UNAVAILABLE, "the program has not come to run %" PRIu64 " yet", run);
    }
    if (!debugger->last_run || run <= debugger->last_run) return NULL;
    return status_new(GDBG_OUT_OF_RANGE, "the program ends with run %" PRIu64 "; `goto RUN` returns to any of its runs",
                      debugger->last_run);
}

gdbg_status *debugger_begin_run(struct debugger *debugger, bool memorable) {
    TRY(check_run_exists(debugger, debugger->driver.at.run + 1));
    TRY(debugger_leave_run(debugger));
    return run_error(debugger, driver_begin(&debugger->driver, memorable));
}

static gdbg_status *remember_fetches(struct debugger *debugger) {
    const struct job *job = driver_job(&debugger->driver);
    named_tensors_free(&debugger->fetched);
    debugger->has_fetched = false;
    for (size_t i = 0; i < job->fetches.count; i++) {
        SCOPED(text) name = {0};
        text_add_edge_name(&name, job->fetches.items[i]);
        TRY(text_status(&name));
        TRY(named_tensors_add(&debugger->fetched, name.data, run_results(debugger->driver.run)[i]));
    }
    debugger->has_fetched = true;
    return NULL;
}

static gdbg_status *compare_with_record(struct debugger *debugger) {
    TRY(fidelity_compare(&debugger->fidelity, &debugger->driver));
    if (!debugger->fidelity.departure.run || debugger->has_told_of_departure) return NULL;
    debugger->has_told_of_departure = true;
    SCOPED(text) words = {0};
    departure_write(debugger->model, &debugger->fidelity.departure, &words);
    notify(debugger->notifier, "Warning: the replay departs from the program: %s.", text_string(&words));
    return NULL;
}

// Takes in where the driver has come to.
static gdbg_status *settle(struct debugger *debugger, gdbg_status *error, enum stop_reason reason) {
    const struct driver *driver = &debugger->driver;
    free(STEAL(debugger->failure));
    debugger->thread = driver_debugs_thread(driver, driver->at.thread) ? driver->at.thread : MAIN_THREAD;
    debugger->stop = driver->interrupted ? STOP_INTERRUPTED : reason;
    if (driver_in_run(driver)) debugger_open_stepper(debugger);
    if (error && driver->phase == PHASE_FAILED) {
        debugger->stop = STOP_FAILED;
        debugger->failure = memory_string(bytes_of(error->message));
        status_free(compare_with_record(debugger)); // the run's own error matters more
        return run_error(debugger, error);
    }
    if (error || driver->phase != PHASE_FINISHED) return error;
    if (reason != STOP_FILTER && reason != STOP_WATCHPOINT) debugger->stop = STOP_FINISHED;
    TRY(compare_with_record(debugger));
    if (debugger->options->remembers_fetches) TRY(remember_fetches(debugger));
    return debugger->recorder ? recorder_close(debugger->recorder, NULL) : NULL;
}

// Where the debugger is, in a form that a replay can return to.
struct bookmark {
    struct mark mark;
    enum phase phase;
};

// A failed run is returned to by letting it fail again, since the failed node may have changed a queue first.
static struct bookmark bookmark_of(const struct driver *driver) {
    return (struct bookmark){driver->phase == PHASE_PAUSED ? driver->at : (struct mark){driver->at.run}, driver->phase};
}

static gdbg_status *return_to(struct driver *driver, struct bookmark bookmark, const struct listeners *listeners) {
    if (bookmark.phase == PHASE_IDLE && !listeners) return driver_rewind(driver, bookmark.mark.run + 1);
    AUTO(gdbg_status) error = driver_travel(driver, bookmark.mark, listeners);
    bool as_before = driver->at.run == bookmark.mark.run && driver->phase == PHASE_FAILED &&
                     (bookmark.phase == PHASE_FAILED || bookmark.phase == PHASE_IDLE);
    if (error && !as_before) return STEAL(error);
    return bookmark.phase == PHASE_IDLE && driver_in_run(driver) ? driver_rewind(driver, bookmark.mark.run + 1) : NULL;
}

// A condition may name a tensor that was computed before it was set, or before the debugger came here by replay.
static gdbg_status *catch_up(struct debugger *debugger) {
    struct listeners listeners = {0};
    if (!debugger->driver.at.node || !breakpoints_catch_up(&debugger->breakpoints, &listeners)) return NULL;
    TRY(driver_check_files(&debugger->driver, debugger->driver.at.run));
    gdbg_status *error = return_to(&debugger->driver, bookmark_of(&debugger->driver), &listeners);
    if (!error) return NULL;
    recorder_release(STEAL(debugger->recorder));
    return settle(debugger, error, STOP_STEP);
}

gdbg_status *debugger_resume(struct debugger *debugger, struct listeners *listeners, enum stop_reason reason) {
    struct breakpoints *breakpoints = &debugger->breakpoints;
    TRY(catch_up(debugger));
    listeners_add(listeners, recorder_listener(debugger->recorder));
    TRY(breakpoints_listen(breakpoints, debugger->session, listeners));
    const struct host *host = debugger->driver.host;
    if (host && debugger->driver.at.run == host->runs) listeners_add(listeners, host->listener);
    gdbg_status *error = driver_resume(&debugger->driver, listeners);
    if (breakpoints->hit.number) {
        reason = breakpoints->hit.watchpoint ? STOP_WATCHPOINT : STOP_BREAKPOINT;
        debugger_open_stepper(debugger);
        struct breakpoint *breakpoint = breakpoints_find(breakpoints, breakpoints->hit.number);
        if (breakpoint->temporary) breakpoints_remove(breakpoints, breakpoint);
    }
    return settle(debugger, error, reason);
}

gdbg_status *debugger_travel(struct debugger *debugger, struct mark goal, const struct selection *dumped,
                             enum stop_reason reason) {
    struct driver *driver = &debugger->driver;
    TRY(driver_check_files(driver, goal.run));
    recorder_release(STEAL(debugger->recorder));
    breakpoints_forget_values(&debugger->breakpoints);
    gdbg_status *error = dumped ? driver_rewind(driver, goal.run) : NULL;
    if (!error && dumped) error = recorder_new(debugger->writer, driver, goal.run, dumped, &debugger->recorder);
    struct listeners listeners = {0};
    listeners_add(&listeners, recorder_listener(debugger->recorder));
    if (!error) error = driver_travel(driver, goal, &listeners);
    return settle(debugger, error, reason);
}

// After Ctrl-C the way back is taken only if the session is to go on.
static void prepare_to_return(const struct debugger *debugger) {
    const struct notifier *notifier = debugger->notifier;
    bool terminating = notifier->termination && *notifier->termination;
    *notifier->interrupt = !debugger->driver.host && (terminating || !debugger->interactive);
}

gdbg_status *debugger_side_trip(struct debugger *debugger, gdbg_status *(*trip)(struct driver *driver, void *context),
                                void *context) {
    struct bookmark bookmark = bookmark_of(&debugger->driver);
    TRY(driver_check_files(&debugger->driver, bookmark.mark.run));
    AUTO(gdbg_status) outcome = trip(&debugger->driver, context);
    if (outcome && outcome->code == GDBG_CANCELLED) prepare_to_return(debugger);
    gdbg_status *error = return_to(&debugger->driver, bookmark, NULL);
    if (!error) return STEAL(outcome);
    recorder_release(STEAL(debugger->recorder));
    return settle(debugger, error, STOP_STEP);
}

static gdbg_status *dump_by_replay(struct debugger *debugger) {
    struct driver *driver = &debugger->driver;
    if (driver->at.run == 0) return status_new(GDBG_FAILED_PRECONDITION, "nothing has run yet: type `run`");
    TRY(driver_check_files(driver, driver->at.run));
    AUTO(recorder) recorder = NULL;
    TRY(recorder_new(debugger->writer, driver, driver->at.run, &(struct selection){0}, &recorder));
    struct listeners listeners = {0};
    listeners_add(&listeners, recorder_listener(recorder));
    gdbg_status *error = return_to(driver, bookmark_of(driver), &listeners);
    if (error) return settle(debugger, error, STOP_STEP);
    debugger->recorder = STEAL(recorder);
    return driver_in_run(driver) ? NULL : recorder_close(debugger->recorder, NULL);
}

const struct dump *debugger_dump_at_hand(const struct debugger *debugger) {
    return debugger->recorder ? recorder_dump(debugger->recorder, debugger->thread) : NULL;
}

gdbg_status *debugger_dump(struct debugger *debugger, const struct dump **out) {
    const char *thread = debugger->session ? driver_thread_name(&debugger->driver, debugger->thread) : "";
    if (debugger->session && !driver_debugs_thread(&debugger->driver, debugger->thread)) {
        return status_new(GDBG_FAILED_PRECONDITION,
                          "%s is not debugged, since --thread-filter does not match it; see `info threads`", thread);
    }
    if (!debugger->recorder) TRY(dump_by_replay(debugger));
    *out = recorder_dump(debugger->recorder, debugger->thread);
    return *out ? NULL
                : status_new(GDBG_NOT_FOUND, "%s has computed nothing during run %" PRIu64, thread,
                             debugger->driver.at.run);
}

// A run's first folder is its main thread's.
gdbg_status *debugger_find_stored_run(const struct debugger *debugger, uint64_t run, const struct dump_run **out) {
    const struct dump_run *runs = debugger->stored_runs.list.items;
    size_t count = debugger->stored_runs.list.count;
    for (size_t i = 0; i < count; i++) {
        if (runs[i].run != run) continue;
        *out = &runs[i];
        return NULL;
    }
    return status_new(GDBG_NOT_FOUND, "%s holds no dump of run %" PRIu64 "; `run_info` lists those that it has",
                      debugger->options->path, run);
}

gdbg_status *debugger_goto(struct debugger *debugger, uint64_t run) {
    if (!debugger->session) {
        const struct dump_run *stored = NULL;
        TRY(debugger_find_stored_run(debugger, run, &stored));
        return debugger_open_stored_run(debugger, stored);
    }
    TRY(check_run_exists(debugger, run));
    struct selection all = {0};
    return debugger_end_if_exhausted(debugger, debugger_travel(debugger, (struct mark){run}, &all, STOP_STEP), &all);
}

gdbg_status *debugger_change_job(struct debugger *debugger, struct edge tensor, const char *text) {
    struct driver *driver = &debugger->driver;
    if (driver->host) {
        return status_new(GDBG_FAILED_PRECONDITION,
                          "the program chooses its own feeds and fetches; `inject` changes a value in a paused run");
    }
    AUTO(job) job = NULL;
    TRY(job_copy(timeline_whole_job(&driver->timeline, driver->at.run + 1), &job));
    for (struct job *kind = job; kind; kind = kind->next_kind) {
        TRY(text ? job_feed(kind, tensor, text) : job_fetch(kind, tensor));
        TRY(job_reach_fetches(kind, debugger->model));
        if (kind->automatic) TRY(job_make_up_feeds(kind, debugger->model));
        job_announce_choices(kind, driver_next_job(driver), debugger->model, debugger->notifier);
        if (!text) TRY(advise(debugger->session, kind, job_plan(kind, debugger->session, debugger->notifier)));
    }
    debugger->fidelity.is_altered |= text != NULL;
    debugger_forget_future(debugger);
    return timeline_set_job(&driver->timeline, driver->at.run + 1, STEAL(job));
}
