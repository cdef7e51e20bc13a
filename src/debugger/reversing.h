// Stepping backwards, into earlier runs if need be. Both open the stepper.
#pragma once

#include "src/debugger/debugger.h"

MUST_USE gdbg_status *debugger_step_back(struct debugger *debugger, int64_t times);
// To the last breakpoint or watchpoint passed; if there is none, to the start of the run.
MUST_USE gdbg_status *debugger_continue_back(struct debugger *debugger);
// To the first time that one of `nodes` is next in that pass of the innermost loop around it. With none, to the node
// at which the run is paused, in the same loop.
MUST_USE gdbg_status *debugger_goto_iteration(struct debugger *debugger, uint64_t run, const node_list *nodes,
                                              int64_t pass);
