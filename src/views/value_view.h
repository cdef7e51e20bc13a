// A tensor in full: a heading, optional statistics, and a grid of elements that is drawn only where it is read.
#pragma once

#include "src/views/summary.h"

struct range {
    double low, high; // both included
};

struct value_style {
    size_t width; // of the screen
    size_t most;  // elements to show whole
    bool statistics;
    const char *slice;  // the subscripts that were applied, for the heading; may be NULL
    const char *ranges; // "[lo,hi]" or "[[lo,hi],[lo,hi]]" to highlight; may be NULL
};

// Adds rows only. The page keeps a reference to the value.
MUST_USE gdbg_status *value_view(const struct shown_tensor *shown, const struct value_style *style, struct page *page);

// Drops a tensor's reference, for page_hold.
void release_held_tensor(void *tensor);
