// Where a checkup's tensors come from.
#pragma once

#include "src/debugger/debugger.h"
#include "src/diagnosis/check/checkup.h"

// Each sets up a checkup that has only its report and its pool, and completes it. They look for harmful NaN and Inf
// too.

// live.c. It moves the driver, so it belongs on a side trip. The arguments are as for debugger_check.
MUST_USE gdbg_status *checkup_runs(struct checkup *checkup, struct debugger *debugger, uint64_t runs,
                                   uint64_t *failed_run);
// dumped.c.
MUST_USE gdbg_status *checkup_dump(struct checkup *checkup, struct debugger *debugger);
