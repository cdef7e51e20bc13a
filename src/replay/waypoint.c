#include "src/replay/waypoint.h"

#include "base/interrupt.h"

void waypoint_free(struct waypoint *waypoint) { session_snapshot_free(STEAL(waypoint->snapshot)); }

gdbg_status *waypoint_take(struct driver *driver, uint64_t run, struct waypoint *out) {
    TRY(driver_rewind(driver, run));
    out->run = run;
    return session_snapshot(driver->session, &out->snapshot);
}

gdbg_status *waypoint_return(struct driver *driver, const struct waypoint *waypoint) {
    TRY(session_restore(driver->session, waypoint->snapshot));
    driver_drop_run(driver);
    driver->at.run = waypoint->run - 1;
    driver->needs_rewind = false;
    return NULL;
}

void experiment_begin(struct experiment *experiment, struct driver *driver) {
    *experiment = (struct experiment){driver, driver->furthest, driver->timeline.forgets,
                                      STEAL(session_env(driver->session)->file_log)};
    driver->furthest = UINT64_MAX;
    driver->timeline.forgets = true;
}

gdbg_status *experiment_run(struct experiment *experiment, const struct listeners *listeners, bool *has_failed) {
    struct driver *driver = experiment->driver;
    AUTO(gdbg_status) error = driver_travel(driver, (struct mark){driver->at.run + 1}, listeners);
    *has_failed = driver->phase != PHASE_FINISHED;
    bool is_the_runs =
        error && driver->phase == PHASE_FAILED && error->code != GDBG_RESOURCE_EXHAUSTED && !interrupt_caused(error);
    return is_the_runs ? NULL : STEAL(error);
}

void experiment_free(struct experiment *experiment) {
    struct driver *driver = STEAL(experiment->driver);
    if (!driver) return;
    driver->furthest = experiment->furthest;
    driver->timeline.forgets = experiment->forgets;
    session_env(driver->session)->file_log = experiment->file_log;
    driver->needs_rewind = true;
}
