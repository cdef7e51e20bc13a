// Changing a value in a run. It opens the stepper.
#pragma once

#include "src/debugger/debugger.h"

// Makes the rest of the run see `value` as the tensor or variable `name`. `outcome` says what was done, for the user.
MUST_USE gdbg_status *debugger_inject(struct debugger *debugger, const char *name, gdbg_tensor *value,
                                      struct text *outcome);
// Whether an output of the node has an injected value in the current run.
bool debugger_overrides(const struct debugger *debugger, const struct node *node);
