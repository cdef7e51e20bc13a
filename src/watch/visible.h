// What the user is shown of the values that travel along a run's edges.
#pragma once

#include "runtime/exec/run.h"

// A reference to a variable gives the variable's value, or NULL if it has none. A reference to anything else (an old
// queue or table) gives a resource handle.
MUST_USE gdbg_status *visible_value(const struct run *run, gdbg_tensor *raw, gdbg_tensor **out);

// Puts a resource or variant scalar in words: "batch/fifo_queue: queue, 3 of 32 elements".
void describe_opaque(const struct run *run, const gdbg_tensor *value, struct text *out);

// If `value` is the handle of a variable that has a value: that, borrowed, and the variable's node. Otherwise NULL.
gdbg_tensor *variable_behind(const struct run *run, const gdbg_tensor *value, const struct node **variable);
