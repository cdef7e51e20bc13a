// The variables as the current run found them.
#pragma once

#include "src/debugger/queries.h"

// Gives a reference to each one's value, or NULL where it had none; also on failure, as far as it came. It may replay,
// and then leaves the debugger where it was.
MUST_USE gdbg_status *debugger_values_at_start(struct debugger *debugger, const node_list *variables,
                                               gdbg_tensor **values);
