#include "src/debugger/host.h"

#include "src/debugger/moving.h"
#include "src/replay/thread_observer.h"

void host_free(struct host *host) {
    status_free(STEAL(host->failure));
    store_snapshot_free(STEAL(host->left_as));
}

// Visits

static struct store *store_of(const struct driver *driver) { return session_env(driver->session)->store; }

static gdbg_status *begin_visit(struct driver *driver) {
    struct host *host = driver->host;
    store_snapshot_free(STEAL(host->left_as));
    host->left_at = store_version(store_of(driver));
    return driver->timeline.forgets ? NULL : store_snapshot(store_of(driver), &host->left_as);
}

static void charge(struct host *host, struct job *job, uint64_t bytes) {
    job->bytes += bytes;
    host->held += bytes;
}

// Adds a visit to the job, which is NULL if nothing can have happened. Queue runners move without changing the store.
static gdbg_status *end_visit(struct driver *driver, struct job *job) {
    struct host *host = driver->host;
    AUTO(store_snapshot) left_as = STEAL(host->left_as);
    if (driver->timeline.forgets) return NULL;
    TRY(VEC_RESERVE(&job->visits, 1));
    struct session_snapshot *visit = NULL;
    if (!left_as || host->left_at != store_version(store_of(driver)) || session_thread_count(driver->session)) {
        TRY(left_as ? session_snapshot_changes(driver->session, left_as, &visit)
                    : session_snapshot(driver->session, &visit));
        charge(host, job, timeline_bytes_since(store_of(driver), left_as));
    }
    job->visits.items[job->visits.count++] = visit;
    return NULL;
}

static gdbg_status *repeat_visit(struct driver *driver, const struct job *job) {
    const struct session_snapshot *visit = job->visits.items[driver->host->next_visit++];
    return visit ? session_restore(driver->session, visit) : NULL;
}

static gdbg_status *begin_run(struct driver *driver, const struct job *job) {
    driver->host->next_visit = 0;
    if (job->visits.count) TRY(repeat_visit(driver, job));
    driver->host->began_at = store_version(store_of(driver));
    return NULL;
}

static gdbg_status *wait_for_others(struct driver *driver, struct job *job, const gdbg_status *deadlock) {
    struct host *host = driver->host;
    TRY(begin_visit(driver));
    AUTO(gdbg_status) outcome = host->wait(host->context, deadlock);
    host->needs_call |= host->withdraws;
    TRY(end_visit(driver, job));
    host->next_visit = job->visits.count;
    return STEAL(outcome);
}

// Whether the run that is moving is the one that the program is waiting for.
static bool is_live(const struct driver *driver) {
    return driver->at.run == driver->host->runs && !session_env(driver->session)->replaying;
}

static gdbg_status *note_failure(struct host *host, gdbg_status *error) {
    status_free(host->failure);
    host->failure = status_copy(error);
    return error;
}

// Takes over the error. Succeeds if the run was only blocked, and is worth another try.
static gdbg_status *handle_error(struct driver *driver, gdbg_status *error) {
    struct host *host = driver->host;
    struct job *job = driver_job(driver);
    AUTO(gdbg_status) owned = error;
    if (owned->code == GDBG_DEADLOCK && host->next_visit < job->visits.count) return repeat_visit(driver, job);
    if (owned->code == GDBG_DEADLOCK && is_live(driver)) {
        gdbg_status *outcome = wait_for_others(driver, job, owned);
        status_free(STEAL(owned));
        if (!outcome) return NULL;
        status_free(job->gave_up);
        job->gave_up = outcome;
    }
    if (!owned || (owned->code == GDBG_DEADLOCK && job->gave_up)) {
        status_free(owned);
        owned = status_copy(job->gave_up);
    }
    return note_failure(host, STEAL(owned));
}

static gdbg_status *resume(struct driver *driver, const struct listeners *listeners, enum run_state *state) {
    const struct host *host = driver->host;
    bool live = is_live(driver);
    if (live) host->moving(host->context, true);
    gdbg_status *status = NULL;
    do {
        status = session_resume(driver->session, driver->run, thread_observers_prepare(driver, listeners), state);
    } while (status && !(status = handle_error(driver, status)));
    if (live) host->moving(host->context, false);
    return status;
}

static gdbg_status *explain_interrupt(struct driver *driver) {
    AUTO(gdbg_status) cause = is_live(driver) ? driver->host->check(driver->host->context) : NULL;
    if (!cause) return NULL;
    driver->interrupted = false;
    driver->phase = PHASE_FAILED;
    note_failure(driver->host, status_detail(cause, STATUS_NODE, driver->at.node ? driver->at.node->name : NULL));
    if (driver->at.node) TRY(timeline_add_edit(&driver->timeline, (struct edit){EDIT_CUT, driver->at}));
    return STEAL(cause);
}

static const char *thread_name(const struct driver *driver) {
    return driver->host->runs ? driver_job(driver)->thread : MAIN_THREAD_NAME;
}

const struct driver_hooks host_hooks = {begin_run, resume, explain_interrupt, thread_name};

// The program's calls

// The jobs hold the program's feeds, and would do so without end.
static void forget_oldest_runs(struct driver *driver) {
    struct host *host = driver->host;
    struct timeline *timeline = &driver->timeline;
    if (!timeline->forgets && host->held <= timeline->budget) return;
    size_t first = 0;
    uint64_t held = host->held, allowed = timeline->forgets ? 0 : timeline->budget / 2;
    while (first + 1 < timeline->epochs.count && held > allowed) held -= timeline->epochs.items[first++].job->bytes;
    timeline_forget_before(timeline, timeline->epochs.items[first].first_run);
    host->held = 0;
    for (size_t i = 0; i < timeline->epochs.count; i++) host->held += timeline->epochs.items[i].job->bytes;
}

gdbg_status *host_offer_run(struct debugger *debugger, struct job *job) {
    struct driver *driver = &debugger->driver;
    struct host *host = driver->host;
    AUTO(job) owned = job;
    if (driver->node_count != debugger->model->nodes.count) {
        TRY(debugger_leave_run(debugger));
        TRY(thread_observers_fit_model(driver));
        debugger->breakpoints.stale = true;
    }
    forget_oldest_runs(driver);
    charge(host, job, sizeof *job);
    for (size_t i = 0; i < job->feeds.count; i++)
        charge(host, job, sizeof(gdbg_tensor) + tensor_size(job->feeds.items[i].value));
    TRY(end_visit(driver, job));
    TRY(timeline_set_job(&driver->timeline, host->runs + 1, STEAL(owned)));
    host->runs++;
    host->needs_call = host->withdraws = false;
    return NULL;
}

gdbg_status *host_finish_run(struct debugger *debugger) {
    struct driver *driver = &debugger->driver;
    uint64_t latest = driver->host->runs;
    if (driver->at.run < latest) {
        TRY(debugger_leave_run(debugger));
        TRY(driver_rewind(driver, latest));
        TRY(debugger_begin_run(debugger, false));
    } else if (driver->phase == PHASE_IDLE) {
        TRY(debugger_travel(debugger, (struct mark){latest}, NULL, STOP_STEP));
    }
    if (driver->phase != PHASE_PAUSED) return NULL;
    debugger->breakpoints.suspended = true;
    gdbg_status *error = debugger_resume(debugger, &(struct listeners){0}, STOP_STEP);
    debugger->breakpoints.suspended = false;
    return error;
}

gdbg_status *host_return(struct debugger *debugger) {
    struct driver *driver = &debugger->driver;
    debugger_forget_stepper(debugger);
    driver->interrupted = false;
    if (driver->phase == PHASE_PAUSED) TRY(driver_abandon(driver));
    // After a failure of the debugger's own, the next visit holds the whole state.
    if (driver->at.run != driver->host->runs) {
        driver_drop_run(driver);
        driver->at.run = driver->furthest = driver->host->runs;
        driver->needs_rewind = false;
        return NULL;
    }
    return begin_visit(driver);
}

gdbg_status *host_borrow(struct debugger *debugger, struct session_snapshot **changes) {
    struct driver *driver = &debugger->driver;
    struct host *host = driver->host;
    host->needs_call = false;
    if (!host->left_as) return driver->timeline.forgets ? NULL : session_snapshot(driver->session, changes);
    TRY(session_snapshot_changes(driver->session, host->left_as, changes));
    if (host->left_at != store_version(store_of(driver))) store_restore(store_of(driver), host->left_as);
    return NULL;
}

gdbg_status *host_give_back(struct debugger *debugger, const struct session_snapshot *changes) {
    struct driver *driver = &debugger->driver;
    struct host *host = driver->host;
    host->needs_call = false;
    if (host->runs == 0) return NULL;
    AUTO(gdbg_status) error = host_finish_run(debugger);
    if (driver->phase == PHASE_FAILED && driver->at.run == host->runs) status_free(STEAL(error)); // as it did before
    TRY(host_return(debugger));
    if (changes) TRY(session_restore(driver->session, changes));
    return STEAL(error);
}

gdbg_status *host_withdraw_run(struct debugger *debugger, struct run **parked) {
    struct driver *driver = &debugger->driver;
    struct host *host = driver->host;
    gdbg_status *status = NULL;
    if (store_version(store_of(driver)) != host->began_at) {
        run_free(STEAL(*parked));
        status = run_copy(driver->run, parked);
    }
    debugger_disown_dump(debugger);
    debugger_forget_stepper(debugger);
    driver_drop_run(driver);
    driver->at.run = driver->furthest = --host->runs;
    debugger->stop = STOP_NONE;
    return status;
}
