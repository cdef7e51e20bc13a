// What sessions need of the debug wrapper.
#pragma once

#include "ui/library/call.h"

// Whether the call is one to debug. Notes its thread's name.
MUST_USE gdbg_status *wrapper_wants(const struct wrapper *wrapper, gdbg_call *call, bool *out);
// Does the call's run between its callbacks, and leaves the run's own failure in it. The session lock must not be held.
MUST_USE gdbg_status *wrapper_run(struct wrapper *wrapper, gdbg_call *call);

struct shared_debugger *wrapper_debugger(const struct wrapper *wrapper);

MUST_USE gdbg_status *wrapper_close(struct wrapper *wrapper);
// Frees the session inside too.
void wrapper_free(struct wrapper *wrapper);
