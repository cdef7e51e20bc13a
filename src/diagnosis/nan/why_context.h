// What the files behind why.h share.
#pragma once

#include "src/debugger/debugger.h"
#include "src/diagnosis/nan/why.h"

struct inquiry {
    struct debugger *debugger;
    const struct question *question;
    struct verdict *verdict;
    const struct kernel_registry *registry; // the session's
    struct kernel_registry stand_in;        // for that, over a dump
    struct mark origin;                     // of the side trip, in a live session
    size_t *bystander_places;               // by node id: where it is among the verdict's, plus one
};

// subject.c: blames what the question is about, in a trace of the verdict's run.
MUST_USE gdbg_status *blame_subject(struct inquiry *inquiry, struct trace *trace);
// Whether a variable's last value holds NaN, or an infinity that it did not begin the trace with.
bool goes_bad_in_trace(const struct trace_value *version);

// earlier_runs.c: follows blame through the verdict's run, and then through variables and queues into earlier ones.
MUST_USE gdbg_status *follow_runs(struct inquiry *inquiry);
MUST_USE gdbg_status *follow_dumps(struct inquiry *inquiry);
// How the variable grew in the runs before the one that `value` belongs to.
MUST_USE gdbg_status *measure_growth(struct inquiry *inquiry, const struct trace_value *value, struct growth *out);

// origins.c: fills in the verdict's origins and path from its traces.
MUST_USE gdbg_status *find_origins(struct verdict *verdict);

// harm.c: looks for harm in the runs that the question covers. If there is any, it sets the verdict's run, and unless a
// fetch or a variable is bad there, its concern and harm. Until then it lists the bystanders.
MUST_USE gdbg_status *search_runs(struct inquiry *inquiry, bool *found);
// The same for a trace whose run cannot be done again.
MUST_USE gdbg_status *search_trace(struct inquiry *inquiry, struct trace *trace, bool *found);

// bystanders.c: adds those of a trace. The ones whose NaN or Inf goes into any of `doubts` are not cleared.
MUST_USE gdbg_status *add_bystanders(struct inquiry *inquiry, struct trace *trace, const struct hiding *const *doubts,
                                     size_t doubt_count);
// Lists those of a verdict that has origins.
MUST_USE gdbg_status *find_bystanders(struct inquiry *inquiry);
