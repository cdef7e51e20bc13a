// What Debugger V2 records of a tensor in each of its modes.
#pragma once

#include "dumps/read/v2/events.h"

// Fills in the entry's value from the TensorProto that `event` has for it, which may be empty. `mode` is a
// TensorDebugMode. A message that makes no sense leaves the entry DUMP_DAMAGED.
MUST_USE gdbg_status *entry_from_event(struct dump_entry *entry, uint64_t mode, struct bytes message,
                                       const struct debug_event *event, struct arena *arena);
