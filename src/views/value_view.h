// A tensor in full: a heading, optional statistics, and a grid of elements that is drawn only where it is read.
#pragma once

#include "src/views/summary.h"

struct value_style {
    size_t width; // of the screen
    size_t most;  // elements to show whole
    bool statistics;
    const char *slice;  // the subscripts that were applied, for the heading; may be NULL
    const char *ranges; // "[lo,hi]" or "[[lo,hi],[lo,hi]]" to highlight; may be NULL
};

// Adds rows only. The page keeps a reference to the value.
MUST_USE gdbg_status *value_view(const struct shown_tensor *shown, const struct value_style *style, struct page *page);

// A second value of the same shape, to be shown beside the first.
struct value_twin {
    struct shown_tensor tensor;
    double slack; // elements that are further apart differ
    size_t worst; // the element at which they are furthest apart
};

// The data of TOPIC_VALUE. The entry's pointers are valid only until the debugger moves.
struct value_topic {
    struct shown_tensor tensor;
    const char *slice, *ranges;    // may be NULL
    const struct value_twin *twin; // may be NULL
};

// Says that the page is about the tensor that value_view has put on it, if that has elements to move among.
MUST_USE gdbg_status *value_set_topic(const struct shown_tensor *shown, const struct value_style *style,
                                      size_t first_news, struct page *page);

// Drops a tensor's reference, for page_hold.
void release_held_tensor(void *tensor);
