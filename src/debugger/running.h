// Whole runs.
#pragma once

#include "src/debugger/debugger.h"
#include "src/debugger/run_order.h"

// Does runs until the order is met, a breakpoint is hit or Ctrl-C; `debugger->stop` says which. A run that is paused is
// completed first.
MUST_USE gdbg_status *debugger_run(struct debugger *debugger, const struct run_order *order);

// Changes the job from the next run on. `text` is the value to feed; without one the tensor is fetched.
MUST_USE gdbg_status *debugger_change_job(struct debugger *debugger, struct edge tensor, const char *text);
