// What the files behind why.h share.
#pragma once

#include "src/diagnosis/why.h"

struct inquiry {
    struct debugger *debugger;
    const struct question *question;
    struct verdict *verdict;
    struct kernel_registry registry;
    struct mark origin; // of the side trip, in a live session
};

// subject.c: blames what the question is about, in a trace of the current run.
MUST_USE gdbg_status *blame_subject(struct inquiry *inquiry, struct trace *trace);

// earlier_runs.c: follows blame through the current run, and then through variables and queues into earlier ones.
MUST_USE gdbg_status *follow_runs(struct inquiry *inquiry);
MUST_USE gdbg_status *follow_dumps(struct inquiry *inquiry);
// How the variable grew in the runs before the one that `value` belongs to.
MUST_USE gdbg_status *measure_growth(struct inquiry *inquiry, const struct trace_value *value, struct growth *out);

// origins.c: fills in the verdict's origins, path and bystanders from its traces.
MUST_USE gdbg_status *find_origins(struct verdict *verdict);
