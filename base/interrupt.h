// Ctrl-C, for long work far below the front end: reading a file, sorting, one large kernel. A thread heeds a flag only
// while it works for the user, so the runs of a program that embeds the library are never given up halfway.
#pragma once

#include "base/status.h"

#include <stdatomic.h>

// Makes this thread heed `flag`, or with NULL nothing. Returns the flag that it heeded before.
const atomic_bool *interrupt_heed(const atomic_bool *flag);
const atomic_bool *interrupt_heeded(void);

// Neither clears the flag.
bool interrupt_is_pending(void);
MUST_USE gdbg_status *interrupt_check(void); // Cancelled if it is

// Whether `status`, which may be NULL, comes of Ctrl-C and says nothing about the work itself.
static inline bool interrupt_caused(const gdbg_status *status) {
    return status && status->code == GDBG_CANCELLED && interrupt_is_pending();
}
