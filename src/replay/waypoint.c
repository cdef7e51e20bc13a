#include "src/replay/waypoint.h"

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

gdbg_status *driver_experiment(struct driver *driver, const struct listeners *listeners) {
    gdbg_status *status = driver_travel(driver, (struct mark){driver->at.run + 1}, listeners);
    driver->needs_rewind = true;
    return status;
}
