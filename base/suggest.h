// "Did you mean": the names nearest to one that was not found.
#pragma once

#include "base/bytes.h"
#include "base/status.h"

enum { MOST_SUGGESTIONS = 3 };

// Start from `{.wanted = name}` and offer every candidate. The candidates must outlive it.
struct suggestions {
    struct bytes wanted;
    const char *names[MOST_SUGGESTIONS]; // the best first
    size_t distances[MOST_SUGGESTIONS];
    size_t count;
};

// Keeps a candidate that is a few slips of the keyboard away, or that differs by leading scopes (`import/`).
void suggestions_offer(struct suggestions *suggestions, const char *candidate);

// Records them as the status's STATUS_SUGGESTIONS, and returns it.
MUST_USE gdbg_status *suggestions_record(const struct suggestions *suggestions, gdbg_status *status);
#define suggestions_attach(suggestions, status) status_certain(suggestions_record(suggestions, status))
