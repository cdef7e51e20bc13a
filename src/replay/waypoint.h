// A moment between two runs that a side trip holds on to, so that coming back costs no replay, whichever snapshots the
// timeline has kept.
#pragma once

#include "src/replay/driver.h"

// A zeroed one is empty.
struct waypoint {
    uint64_t run; // it is the moment before this
    struct session_snapshot *snapshot;
};
void waypoint_free(struct waypoint *waypoint);

// Goes to the moment before `run`, and remembers it.
MUST_USE gdbg_status *waypoint_take(struct driver *driver, uint64_t run, struct waypoint *out);
MUST_USE gdbg_status *waypoint_return(struct driver *driver, const struct waypoint *waypoint);

// Runs under listeners that may change their values, from the moment between runs at which the driver stands, and on
// past the furthest if need be. They leave no trace in the history, and print and save nothing. Afterwards the driver's
// next move starts from a snapshot. A zeroed one has not begun.
struct experiment {
    struct driver *driver;
    uint64_t furthest;
    bool forgets;
    struct file_log *file_log;
};
void experiment_begin(struct experiment *experiment, struct driver *driver);
// Does the next run. That it fails is no error, but ends the experiment.
MUST_USE gdbg_status *experiment_run(struct experiment *experiment, const struct listeners *listeners,
                                     bool *has_failed);
void experiment_free(struct experiment *experiment);
