// Read-only mappings that survive their file's shrinking. Reading past a file's new end raises SIGBUS; in one of these
// it gives zeros instead, and marks the mapping as torn. While any exists the process has a handler for SIGBUS, which
// passes every other fault on to the handler that was there before.
#pragma once

#include "base/status.h"

#include <signal.h>

struct mapping;

MUST_USE gdbg_status *mapping_new(int descriptor, size_t size, struct mapping **out);
void mapping_free(struct mapping *mapping);

const char *mapping_data(const struct mapping *mapping);
bool mapping_is_torn(const struct mapping *mapping);

// For another handler of SIGBUS to ask first. If this returns true the fault is mended, and the handler should return.
bool mapping_mend_fault(const siginfo_t *cause);
