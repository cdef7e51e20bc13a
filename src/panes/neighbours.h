// A node between its inputs and its consumers, as a listing that walks the graph.
#pragma once

#include "src/panes/listing.h"

// The values are those next to the pick's execution, so a walk through a loop stays in its pass. A pick of nothing
// stands for the first fetch.
MUST_USE gdbg_status *neighbours_new(struct shell *shell, struct pick centre, struct listing **out);
// Of a listing that has rows.
struct pick neighbours_centre(const struct listing *listing);
