// The stepper: the real run, paused.
#pragma once

#include "src/debugger/debugger.h"
#include "src/debugger/walk.h"

// Opens the stepper, and begins the next run if the current one is over. A breakpoint or the end of the run stops it
// early.
MUST_USE gdbg_status *debugger_walk(struct debugger *debugger, struct walk *walk);

// True once each time that the stepper opens, at the first pause that the user did not step to.
bool debugger_take_hint(struct debugger *debugger);

// Closes the stepper. With `restore` it puts that state back, and lists in `restored` what that came to.
MUST_USE gdbg_status *debugger_close_stepper(struct debugger *debugger, bool restore, node_list *restored);
