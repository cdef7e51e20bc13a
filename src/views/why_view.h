// The page of `why`.
#pragma once

#include "src/diagnosis/why.h"
#include "src/page/page.h"

// A long path is cut short unless `in_full`.
MUST_USE gdbg_status *why_view(const struct verdict *verdict, const struct question *question, bool in_full,
                               struct page *page);
