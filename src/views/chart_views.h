// One tensor as a histogram or a heat map, with a heading and what stands out in words.
#pragma once

#include "src/charts/heat_map.h"
#include "src/views/summary.h"

struct chart_subject {
    struct shown_tensor shown; // with a value of real numbers that is not empty
    const char *slice;         // that was applied; may be NULL
    const char *remark;        // for the heading, as "magnitudes"; may be empty
    struct screen screen;
    const char *path; // to save the chart to; may be NULL
};

// `bins` is 0 for as many as suit the screen or the image.
MUST_USE gdbg_status *hist_view(const struct chart_subject *subject, struct thread_pool *pool, int bins,
                                enum scale_choice scale, struct page *page);

MUST_USE gdbg_status *heat_view(const struct chart_subject *subject, const struct heat_map *map, struct page *page);
