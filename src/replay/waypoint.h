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

// From the moment before a run, does that run under listeners that may change its values. Nothing follows from the
// state that it leaves: the driver's next move starts from a snapshot.
MUST_USE gdbg_status *driver_experiment(struct driver *driver, const struct listeners *listeners);
