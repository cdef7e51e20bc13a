// The tensors of a comparison side by side, as a listing in the order in which side A computed them.
#pragma once

#include "src/panes/listing.h"

// It keeps a reference to the page, whose topic is TOPIC_PAIRS, and outlasts the debugger's moves. The cursor starts
// on the first pair that differs, and listing_find takes those for the bad ones.
MUST_USE gdbg_status *pairs_new(struct shell *shell, struct page *page, struct listing **out);

// The command that opens the elements of the pair under the cursor.
void pairs_write_command(const struct listing *listing, struct text *out);
