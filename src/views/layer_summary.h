// A run in one screenful: a row for each layer, with its output's shape and health.
#pragma once

#include "dumps/format/dump.h"
#include "src/page/page.h"

// Of many layers it shows the first, the last and those where NaN or Inf begins, and sums up the rest. `*example` gets
// the name of one that is shown, or stays empty if the model has none.
MUST_USE gdbg_status *layer_summary_view(const struct dump *dump, size_t width, struct text *example,
                                         struct page *page);
