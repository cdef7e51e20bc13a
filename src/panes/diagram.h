// The layers of one stage of the current run as boxes and edges, coloured by health. A box opens into what it holds.
#pragma once

#include "src/panes/listing.h"

// Starts on the box of `centre`, or the first. `like`, a tree of this moment or a diagram of any, may be NULL; the same
// layers are open as there. Without it, those are opened that hide the centre.
MUST_USE gdbg_status *diagram_new(struct shell *shell, struct pick centre, const struct listing *like,
                                  struct listing **out);

// Goes along an edge to an input (-1) or a consumer (1): one with NaN or Inf, or else the furthest.
MUST_USE gdbg_status *diagram_follow(struct listing *listing, int direction);
bool diagram_is_on_layer(const struct listing *listing);
