// The page of `check`.
#pragma once

#include "src/diagnosis/check/report.h"
#include "src/page/page.h"

// Without `in_full`, a long table of variables loses its middle.
MUST_USE gdbg_status *check_view(const struct check_report *report, bool in_full, struct screen screen,
                                 struct page *page);
