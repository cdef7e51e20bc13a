// What the files behind why.h share.
#pragma once

#include "src/debugger/debugger.h"
#include "src/diagnosis/nan/why.h"

struct why_context {
    struct debugger *debugger;
    const struct question *question;
    struct verdict *verdict;
    const struct kernel_registry *registry;
    struct mark origin;          // of the side trip, in a live session
    uint64_t least_earlier_runs; // that each trace takes in, for the sake of a trail through a queue
    double *usual_sizes;
};

// subject.c: blames what the question is about, in a trace of the verdict's run.
MUST_USE gdbg_status *blame_subject(struct why_context *why, struct trace *trace);

// across_runs.c: follows blame through the verdict's run, and then through variables and queues into earlier ones.
MUST_USE gdbg_status *follow_runs(struct why_context *why);
MUST_USE gdbg_status *follow_dumps(struct why_context *why);
// How the variable grew in the runs before the one that `value` belongs to.
MUST_USE gdbg_status *measure_growth(struct why_context *why, const struct trace_value *value, struct growth *out);

// As struct usual_sizes asks: by node, in the first run. `why` is a why_context.
MUST_USE gdbg_status *measure_usual_sizes(void *why, const double **out);

// origins.c: fills in the verdict's origins and path from its traces.
MUST_USE gdbg_status *find_origins(struct verdict *verdict);

// records.c: for a verdict that has its cause. No lineage if no pipeline is involved.
struct source_record find_source_record(const struct verdict *verdict);
