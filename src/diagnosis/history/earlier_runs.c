#include "src/diagnosis/history/earlier_runs.h"

#include "base/interrupt.h"

#include <inttypes.h>

gdbg_status *earlier_run_check(const struct debugger *debugger, uint64_t run) {
    uint64_t furthest = debugger->driver.furthest;
    if (!furthest) return status_new(GDBG_FAILED_PRECONDITION, "nothing has run yet: type `run`");
    if (run <= furthest) return NULL;
    return status_new(GDBG_OUT_OF_RANGE, "run %" PRIu64 " has not happened yet: the latest is run %" PRIu64, run,
                      furthest);
}

struct mark side_trip_origin(const struct driver *driver) {
    return driver->phase == PHASE_PAUSED ? driver->at : (struct mark){driver->at.run};
}

gdbg_status *earlier_run_replay(struct driver *driver, struct mark origin, uint64_t run, struct listener listener) {
    struct listeners listeners = {0};
    listeners_add(&listeners, listener);
    AUTO(gdbg_status) error = driver_travel(driver, run == origin.run ? origin : (struct mark){run}, &listeners);
    bool failed_again = driver->phase == PHASE_FAILED && driver->at.run == run;
    return error && failed_again && error->code != GDBG_RESOURCE_EXHAUSTED && !interrupt_caused(error) ? NULL
                                                                                                       : STEAL(error);
}

gdbg_status *earlier_run_open_dump(const struct debugger *debugger, uint64_t run, struct dump **out) {
    const struct dump_run *stored = NULL;
    TRY(debugger_find_stored_run(debugger, run, &stored));
    return dump_open_run(stored, out);
}
