// Adds to the error of a run what the kernel could not know: where the odd shape or the bad index came from, and the
// run, the rows of the data and the line of the user's program.
#pragma once

#include "src/debugger/debugger.h"
#include "src/diagnosis/errors/error_place.h"

// Takes over the error with which the current run has just failed, and returns it with more to read. Leaves the
// debugger where it is.
MUST_USE gdbg_status *explain_run_error(struct debugger *debugger, gdbg_status *error, struct error_place *out);
