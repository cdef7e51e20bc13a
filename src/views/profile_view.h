// A profile as a table that is drawn only where it is read, and as a trace for other programs.
#pragma once

#include "src/debugger/queries.h"
#include "src/page/page.h"
#include "src/watch/profile_query.h"

enum time_unit { UNIT_MICROSECONDS, UNIT_MILLISECONDS, UNIT_SECONDS };
#define TIME_UNIT_NAMES "us|ms|s"

// These need a debugger that has a profile.

MUST_USE gdbg_status *profile_view(const struct debugger *debugger, const struct profile_query *query,
                                   enum time_unit unit, struct page *page);
// Rows only: the few nodes that took longest.
MUST_USE gdbg_status *profile_brief_view(const struct debugger *debugger, struct page *page);

// Writes the executions that the query chooses in Chrome's trace format, which Perfetto reads too.
MUST_USE gdbg_status *profile_write_trace(const struct debugger *debugger, const struct profile_query *query,
                                          const char *path, struct page *page);
