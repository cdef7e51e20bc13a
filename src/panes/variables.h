// The variables and weights as a listing: layer by layer, each with its values, its gradient and what the current run
// has changed. One opens into its gradient and its optimizer's slots.
#pragma once

#include "src/panes/listing.h"

// `earlier`, the listing of another moment, may be NULL; the cursor and the open rows are as there.
MUST_USE gdbg_status *variables_new(struct shell *shell, const struct listing *earlier, struct listing **out);

// Whether the row under the cursor has a gradient or slots that do not show.
bool variables_can_open(const struct listing *listing);
