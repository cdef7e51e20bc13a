// Puts what `why` finds among the findings.
#pragma once

#include "src/debugger/queries.h"
#include "src/diagnosis/check/report.h"

// Asks about the current run, or about all so far. `*is_clear` is whether every NaN and Inf was shown to be harmless.
MUST_USE gdbg_status *find_harm(struct debugger *debugger, bool of_all_runs, struct check_report *report,
                                bool *is_clear);
