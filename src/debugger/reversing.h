// Stepping backwards, into earlier runs if need be. Both open the stepper.
#pragma once

#include "src/debugger/debugger.h"

MUST_USE gdbg_status *debugger_step_back(struct debugger *debugger, int64_t times);
// To the last breakpoint or watchpoint passed; if there is none, to the start of the run.
MUST_USE gdbg_status *debugger_continue_back(struct debugger *debugger);
