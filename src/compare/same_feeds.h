// Two models take the same data, though they may call their inputs otherwise, or want the channels elsewhere.
#pragma once

#include "src/debugger/debugger.h"

// Before the taker's first run: gives it the feeds of another model's job, where the user has given it none. What was
// made up there replaces only what was made up here, and only with `made_up_too`. `label` is the taker's.
MUST_USE gdbg_status *share_feeds(const struct job *from, struct debugger *taker, const char *label, bool made_up_too);
