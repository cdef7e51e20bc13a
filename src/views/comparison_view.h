// Where two runs part, a table of the tensors that differ, and what could not be paired.
#pragma once

#include "src/compare/comparison.h"
#include "src/page/page.h"

struct comparison_style {
    size_t width;
    bool all;             // list every tensor that differs
    bool links;           // to the tensors side by side
    const char *all_flag; // how to ask for all
    bool browses;         // the front end has a list for it
};

// The page keeps nothing of the comparison.
MUST_USE gdbg_status *comparison_view(const struct comparison *comparison, const struct comparison_style *style,
                                      struct page *page);
