// Looks at earlier runs without leaving the current one.
#pragma once

#include "src/debugger/moving.h"

// Fails unless the session has come as far as `run`.
MUST_USE gdbg_status *earlier_run_check(const struct debugger *debugger, uint64_t run);

// On a side trip from `origin`: replays a run under a listener, as far as it went the first time. That it failed is no
// error.
MUST_USE gdbg_status *earlier_run_replay(struct driver *driver, struct mark origin, uint64_t run,
                                         struct listener listener);

// Where a side trip starts from.
struct mark side_trip_origin(const struct driver *driver);

// Under `gdbg inspect`: opens another of the root's runs.
MUST_USE gdbg_status *earlier_run_open_dump(const struct debugger *debugger, uint64_t run, struct dump **out);
