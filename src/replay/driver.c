#include "src/replay/driver.h"

#include "src/job/captured.h"
#include "src/replay/thread_observer.h"

#include <inttypes.h>

gdbg_status *driver_init(struct driver *driver, struct session *session, struct job *job,
                         const struct regex *thread_filter, const struct notifier *notifier) {
    driver->session = driver->timeline.session = session;
    driver->notifier = notifier;
    driver->at.thread = MAIN_THREAD;
    if (!driver->host) session_env(session)->file_log = &driver->files;
    TRY(timeline_set_job(&driver->timeline, 1, job));
    return thread_observers_init(driver, thread_filter);
}

void driver_free(struct driver *driver) {
    run_free(driver->run);
    timeline_free(&driver->timeline);
    file_log_free(&driver->files);
    free(driver->thread_observers);
    free(driver->watches);
    free(driver->own_watches);
    free(driver->all_watches);
    *driver = (struct driver){0};
}

struct job *driver_job(const struct driver *driver) {
    return timeline_job(&driver->timeline, driver->at.run);
}

struct job *driver_next_job(const struct driver *driver) {
    return timeline_job(&driver->timeline, driver->at.run + 1);
}

struct run *driver_current_run(const struct driver *driver) {
    struct run *run = driver_in_run(driver) && driver->at.thread != MAIN_THREAD
                          ? session_thread(driver->session, driver->at.thread).run
                          : NULL;
    return run ? run : driver->run;
}

const char *driver_thread_name(const struct driver *driver, size_t thread) {
    if (thread != MAIN_THREAD) return session_thread(driver->session, thread).name;
    return driver->host ? driver->hooks->thread_name(driver) : MAIN_THREAD_NAME;
}

bool driver_debugs_thread(const struct driver *driver, size_t thread) {
    return thread_observer_of(driver, thread)->debugged;
}

static void become_idle(struct driver *driver, uint64_t last_run) {
    run_free(STEAL(driver->run));
    driver->phase = PHASE_IDLE;
    driver->at = (struct mark){last_run, .thread = MAIN_THREAD};
}

void driver_drop_run(struct driver *driver) {
    driver->needs_rewind = driver->phase == PHASE_PAUSED;
    become_idle(driver, driver->at.run);
}

// A failed run needs no cut: it fails again.
gdbg_status *driver_abandon(struct driver *driver) {
    if (driver->phase == PHASE_PAUSED && driver->at.node)
        TRY(timeline_add_edit(&driver->timeline, (struct edit){EDIT_CUT, driver->at}));
    if (driver_in_run(driver)) become_idle(driver, driver->at.run);
    return NULL;
}

// The edits at the end of a run hold even if it failed or was abandoned, or is the one before the first. A program has
// the variables to itself between its runs.
static gdbg_status *apply_edits_between_runs(struct driver *driver) {
    return driver->host ? NULL : apply_edits_at(driver, driver->at, &(bool){false});
}

static gdbg_status *begin(struct driver *driver, bool memorable) {
    uint64_t number = driver->at.run + 1;
    struct job *job = driver_next_job(driver);
    TRY(job_plan(job, driver->session, driver->notifier));
    become_idle(driver, driver->at.run);
    TRY(apply_edits_between_runs(driver));
    if (driver->starts_runners) TRY(session_start_runners(driver->session));
    if (driver->host) TRY(driver->hooks->begin_run(driver, job));
    TRY(timeline_before_run(&driver->timeline, number, memorable));
    TRY(job_set_variables(job, driver->session, number));
    if (job_sets_variables(job, number)) TRY(apply_edits_between_runs(driver)); // the user has the last word
    TRY(job_start_run(job, number, &driver->run));
    file_log_begin(&driver->files, number);
    session_env(driver->session)->run = number;
    driver->phase = PHASE_PAUSED;
    driver->retried = false;
    driver->at.run = number;
    driver->furthest = MAX(driver->furthest, number);
    return NULL;
}

gdbg_status *driver_begin(struct driver *driver, bool memorable) {
    TRY(driver_abandon(driver));
    if (driver->needs_rewind && !driver->host) TRY(driver_rewind(driver, driver->at.run + 1));
    return begin(driver, memorable);
}

static void note_stop(struct driver *driver) {
    size_t thread = MAIN_THREAD;
    const struct run *run = session_stopped_run(driver->session, &thread);
    if (!run) {
        run = driver->run;
        thread = MAIN_THREAD;
    }
    driver->at = mark_of(driver, thread, run, run_next_node(run));
    // A node that has failed or is interrupted may be at the end of its calls.
    if (driver->at.node && (driver->phase == PHASE_FAILED || driver->interrupted))
        driver->at.position = position_before(driver->at.node, driver->at.position);
}

// Snapshots within a run

static void reach_milestone(void *context, struct run *run) {
    enum { NODES_BETWEEN_LOOKS = 64 }; // at the clock
    struct driver *driver = context;
    status_free(timeline_within_run(&driver->timeline, driver->at.run, run, &driver->moment_due)); // it can do without
    run_set_milestone(run, (struct run_milestone){run_position(run) + NODES_BETWEEN_LOOKS, reach_milestone, driver});
}

// Whether what the run does next is its history. A program's threads and queue runners take turns by more than a
// snapshot holds in the middle of a run.
static void keep_moments(struct driver *driver, bool is_history) {
    bool keeps = is_history && !driver->retried && !driver->timeline.forgets && !driver->host &&
                 !session_has_runners(driver->session);
    driver->moment_due = 0;
    if (driver->run) run_set_milestone(driver->run, (struct run_milestone){0, keeps ? reach_milestone : NULL, driver});
}

static gdbg_status *enter_moment(struct driver *driver, const struct run_moment *moment) {
    uint64_t number = driver->timeline.moments.run;
    AUTO(run) run = NULL;
    TRY(file_log_check(&driver->files, number, number));
    TRY(run_copy(moment->run, &run));
    TRY(session_restore(driver->session, moment->snapshot));
    become_idle(driver, number);
    file_log_begin(&driver->files, number);
    session_env(driver->session)->run = number;
    driver->run = STEAL(run);
    driver->phase = PHASE_PAUSED;
    driver->needs_rewind = driver->retried = false;
    driver->furthest = MAX(driver->furthest, number);
    return NULL;
}

// Going on

// A program's own calls are not logged between the runs that the debugger has.
static gdbg_status *resume(struct driver *driver, const struct listeners *listeners, enum run_state *state) {
    if (!driver->host)
        return session_resume(driver->session, driver->run, thread_observers_prepare(driver, listeners), state);
    session_env(driver->session)->file_log = driver->timeline.forgets ? NULL : &driver->files;
    gdbg_status *status = driver->hooks->resume(driver, listeners, state);
    session_env(driver->session)->file_log = NULL;
    return status;
}

// A queue runner may have met the changed file without the run's failing, so the log is asked, not the status.
static gdbg_status *heed_changed_files(struct driver *driver) {
    AUTO(gdbg_status) divergence = STEAL(driver->files.divergence);
    if (divergence) {
        notify(driver->notifier, "Run %" PRIu64 " goes another way this time: %s.", driver->at.run,
               divergence->message);
        timeline_forget_after(&driver->timeline, driver->at.run);
        if (!driver->host) driver->furthest = driver->at.run;
    }
    if (!driver->files.refusal) return NULL;
    become_idle(driver, driver->at.run);
    driver->needs_rewind = true;
    return STEAL(driver->files.refusal);
}

static gdbg_status *advance(struct driver *driver, const struct listeners *listeners, struct mark goal) {
    driver->goal = goal;
    driver->resumed_at = driver->at;
    enum run_state state = RUN_FINISHED;
    gdbg_status *status = resume(driver, listeners, &state), *refusal = heed_changed_files(driver);
    if (refusal) {
        status_free(status);
        return refusal;
    }
    driver->interrupted = !status && state == RUN_INTERRUPTED;
    if (driver->interrupted) atomic_store(driver->notifier->interrupt, false);
    if (status || state != RUN_FINISHED) {
        driver->phase = status ? PHASE_FAILED : PHASE_PAUSED;
        note_stop(driver);
        return driver->interrupted && driver->host ? driver->hooks->explain_interrupt(driver) : status;
    }
    driver->phase = PHASE_FINISHED;
    driver->at = (struct mark){driver->at.run, .thread = MAIN_THREAD};
    return apply_edits_at(driver, driver->at, &(bool){false});
}

gdbg_status *driver_resume(struct driver *driver, const struct listeners *listeners) {
    TRY(timeline_uncut(&driver->timeline, driver->at.run));
    driver->retried |= driver->phase == PHASE_FAILED;
    keep_moments(driver, true);
    return advance(driver, listeners, (struct mark){0});
}

gdbg_status *driver_look_ahead(struct driver *driver, const struct listeners *listeners) {
    session_env(driver->session)->replaying = true;
    keep_moments(driver, false);
    gdbg_status *status = advance(driver, listeners, (struct mark){0});
    session_env(driver->session)->replaying = false;
    return status;
}

static gdbg_status *replay_on(struct driver *driver, struct mark goal, const struct listeners *listeners,
                              bool seen_before) {
    struct kernel_env *env = session_env(driver->session);
    env->replaying = seen_before;
    gdbg_status *status = advance(driver, listeners, goal);
    env->replaying = false;
    if (!driver->interrupted) return status;
    return status_new(GDBG_CANCELLED, "interrupted on the way, in run %" PRIu64, driver->at.run);
}

// Listeners may change what happens.
static gdbg_status *replay(struct driver *driver, struct mark goal, const struct listeners *listeners, bool memorable) {
    bool seen_before = driver->at.run < driver->furthest;
    TRY(begin(driver, memorable));
    keep_moments(driver, memorable && !(listeners && listeners->count));
    return replay_on(driver, goal, listeners, seen_before);
}

// Whether a run can be left out of a replay.
static bool leaves_no_trace(const struct driver *driver, uint64_t run) {
    const struct job *job = timeline_job(&driver->timeline, run);
    if (job_sets_variables(job, run)) return false;
    for (size_t i = 0; i < driver->timeline.edits.count; i++) {
        if (driver->timeline.edits.items[i].at.run == run) return false;
    }
    for (size_t i = 0; i < job->visits.count; i++) {
        if (job->visits.items[i]) return false;
    }
    return run <= driver->furthest && job->plan && !job_has_effects(job) && !session_has_runners(driver->session);
}

static gdbg_status *check_files(const struct driver *driver, uint64_t run, uint64_t last_read) {
    const struct timeline_snapshot *checkpoint = timeline_checkpoint_for(&driver->timeline, run);
    return checkpoint ? file_log_check(&driver->files, checkpoint->run, last_read) : NULL;
}

gdbg_status *driver_check_files(const struct driver *driver, uint64_t run) { return check_files(driver, run, run); }

gdbg_status *driver_check_files_before(const struct driver *driver, uint64_t run) {
    return check_files(driver, run, run - 1);
}

gdbg_status *driver_rewind(struct driver *driver, uint64_t run) {
    const struct timeline_snapshot *checkpoint = timeline_checkpoint_for(&driver->timeline, run);
    bool on_the_way = !driver_in_run(driver) && !driver->needs_rewind && driver->at.run < run &&
                      (!checkpoint || driver->at.run + 1 >= checkpoint->run);
    if (!on_the_way) {
        if (!checkpoint) return status_new(GDBG_FAILED_PRECONDITION, "no history has been kept of run %" PRIu64, run);
        TRY(driver_check_files_before(driver, run));
        TRY(session_restore(driver->session, checkpoint->snapshot));
        become_idle(driver, checkpoint->run - 1);
        driver->needs_rewind = false;
    }
    while (driver->at.run + 1 < run) {
        uint64_t next = driver->at.run + 1;
        bool known = next <= driver->furthest || driver->host; // a program has gone on past its failures
        AUTO(gdbg_status) status = leaves_no_trace(driver, next) ? NULL : replay(driver, (struct mark){0}, NULL, false);
        if (status && (!known || driver->phase != PHASE_FAILED || status->code == GDBG_RESOURCE_EXHAUSTED))
            return STEAL(status);
        become_idle(driver, next);
    }
    become_idle(driver, run - 1);
    return apply_edits_between_runs(driver);
}

gdbg_status *driver_start_over(struct driver *driver, gdbg_status *(*start)(void *context), void *context) {
    TRY(file_log_check(&driver->files, 0, driver->at.run));
    become_idle(driver, 0);
    file_log_begin(&driver->files, 0);
    session_env(driver->session)->run = 0;
    session_env(driver->session)->replaying = true;
    gdbg_status *status = start(context);
    session_env(driver->session)->replaying = false;
    if (driver->files.refusal) {
        status_free(status);
        status = STEAL(driver->files.refusal);
    }
    driver->needs_rewind = status != NULL;
    return status;
}

// The last at `limit` or before it from which the goal can be reached.
static const struct run_moment *moment_for(const struct driver *driver, struct mark goal, uint64_t limit) {
    if (driver->timeline.forgets) return NULL; // an experiment has a past of its own
    return moments_find(&driver->timeline.moments, goal.run, goal.node ? MIN(goal.position, limit) : limit);
}

gdbg_status *driver_approach(struct driver *driver, struct mark goal, uint64_t *limit) {
    const struct run_moment *moment = *limit > 1 ? moment_for(driver, goal, *limit) : NULL;
    *limit = 0;
    if (!moment) {
        TRY(driver_rewind(driver, goal.run));
        driver->is_first_time = goal.run > driver->furthest;
        return begin(driver, goal.node != NULL);
    }
    uint64_t position = run_position(moment->run);
    uint64_t distance = run_position(moment_for(driver, goal, UINT64_MAX)->run) - position + 1;
    *limit = position > distance ? position - distance : 1;
    driver->is_first_time = false;
    return enter_moment(driver, moment);
}

gdbg_status *driver_replay_to(struct driver *driver, struct mark goal, const struct listeners *listeners) {
    keep_moments(driver, true);
    return replay_on(driver, goal, listeners, !driver->is_first_time);
}

gdbg_status *driver_travel(struct driver *driver, struct mark goal, const struct listeners *listeners) {
    if (!(listeners && listeners->count) && moment_for(driver, goal, UINT64_MAX)) {
        TRY(driver_approach(driver, goal, &(uint64_t){UINT64_MAX}));
        return driver_replay_to(driver, goal, NULL);
    }
    TRY(driver_rewind(driver, goal.run));
    return replay(driver, goal, listeners, goal.node != NULL);
}
