// Why a tensor holds NaN or Inf: where that was made, by what rule, and how it got here. And if none that matters does,
// whether one has done harm on its way out.
#pragma once

#include "src/debugger/queries.h"
#include "src/diagnosis/harm/harm.h"
#include "src/diagnosis/nan/cures.h"

#define ANY_EXECUTION INT64_MIN
enum { USUAL_TRIAL_SECONDS = 3 };

struct question {
    const char *tensor;    // with any slice; NULL for whatever matters most
    int64_t number;        // which of its executions, from the end if it is negative; by default the first that is bad
    bool of_all_runs;      // harm is sought in all the runs so far, and not in the current one alone
    int64_t trial_seconds; // that may go on trying cures
};

// What was asked about, or else chosen.
enum concern {
    CONCERN_NONE, // nothing that matters is bad
    CONCERN_TENSOR,
    CONCERN_FETCH,
    CONCERN_INPUT, // of the node at which the run has failed or is paused
    CONCERN_VARIABLE,
    CONCERN_HIDDEN, // see struct harm
};

// A zeroed one is empty.
struct verdict {
    uint64_t run;         // that the answer is about
    uint64_t current_run; // the debugger's
    enum concern concern;
    value_list origins; // one for each node; the first is the answer. Empty if nothing is bad.
    value_list path;    // from that to the subject, without the passes of a loop that lead round to the same node
    struct cause cause;
    struct row_range batch; // of the feeds, in the origin's run
    struct data_source source;
    struct cures cures;
    struct harm_report search; // its `harm` is that of CONCERN_HIDDEN
    struct bystanders bystanders;
    VEC(struct trace *) traces; // that hold the values, the latest first
};
void verdict_free(struct verdict *verdict);

// Leaves the debugger where it is.
MUST_USE gdbg_status *debugger_why(struct debugger *debugger, const struct question *question, struct verdict *out);
