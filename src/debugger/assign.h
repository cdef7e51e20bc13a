// `set`: a new value for a variable, or for what stands in for one in a model that has none.
#pragma once

#include "src/debugger/debugger.h"

// Evaluates `expression` and gives the value to the variable `name`, now and in every replay. A constant or an input,
// such as an ONNX model's weights, is fed it instead. `outcome` says what was done, for the user.
MUST_USE gdbg_status *debugger_set(struct debugger *debugger, const char *name, const char *expression,
                                   struct edge *target, struct text *outcome);

// Does what --set asks, in a session that has not run.
MUST_USE gdbg_status *debugger_set_from_options(struct debugger *debugger);
