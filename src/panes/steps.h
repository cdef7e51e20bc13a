// The nodes of a paused run in the order that it takes them, as a listing. It describes the last node's outputs, the
// next one's inputs, and the variables.
#pragma once

#include "src/panes/listing.h"

// The cursor starts on the next node. `earlier`, the steps of another moment, may be NULL; it spares measuring the
// variables that have stayed as they were.
MUST_USE gdbg_status *steps_new(struct shell *shell, const struct listing *earlier, struct listing **out);
