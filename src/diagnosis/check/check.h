// What is wrong with a model that may have no NaN to show.
#pragma once

#include "src/debugger/queries.h"
#include "src/diagnosis/check/report.h"

enum { USUAL_CHECKED_RUNS = 200 };

// Does the program's first `runs` runs, or with 0 as many as suit it, and leaves the debugger where it was. Under
// `gdbg inspect` it reads the current dump. If a run fails, `*failed_run` is set to it, and the report is of those
// before.
MUST_USE gdbg_status *debugger_check(struct debugger *debugger, uint64_t runs, struct check_report *report,
                                     uint64_t *failed_run);
