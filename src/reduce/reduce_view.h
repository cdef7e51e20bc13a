// The page of `gdbg reduce`.
#pragma once

#include "src/page/page.h"
#include "src/reduce/trials.h"

// For a reducer whose best candidate has been copied to `folder`. `ending` is what cut the search short, or NULL.
MUST_USE gdbg_status *reduce_view(const struct model_reducer *reducer, struct program_size whole,
                                  const gdbg_status *ending, const char *folder, struct page *page);
