// What a run is made of: its fetches, targets and feeds.
#pragma once

#include "src/debugger/queries.h"
#include "src/page/page.h"

MUST_USE gdbg_status *run_info_view(const struct debugger *debugger, struct page *page);
