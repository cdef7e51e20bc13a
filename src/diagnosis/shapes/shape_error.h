// Says where the odd dimension of a shape error came from.
#pragma once

#include "src/debugger/debugger.h"

// Takes over the error with which the current run has just failed, and returns it, with an origin and more to read if
// it is about shapes. Leaves the debugger where it is.
MUST_USE gdbg_status *explain_shape_error(struct debugger *debugger, gdbg_status *error);
