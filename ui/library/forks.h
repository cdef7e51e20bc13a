// A child of fork has a copy of every session, but none of the threads that worked for it or held its locks, and the
// dumps on disk are still the parent's. So a child never touches what it inherits, not even to free it.
#pragma once

#include "base/status.h"

// Differs from that of every process that this one was forked from. An object keeps the one in which it was made.
unsigned process_generation(void);

static inline bool is_inherited(unsigned generation) { return generation != process_generation(); }

// Fails for an inherited object. `what` is its name in the message.
MUST_USE gdbg_status *expect_not_inherited(unsigned generation, const char *what);
