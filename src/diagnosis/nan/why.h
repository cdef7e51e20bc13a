// Why a tensor holds NaN or Inf: where that was made, by what rule, and how it got here. And if none that matters does,
// whether one has done harm on its way out.
#pragma once

#include "src/debugger/queries.h"
#include "src/diagnosis/harm/what_if.h"
#include "src/diagnosis/nan/cause.h"

#define ANY_EXECUTION INT64_MIN

struct question {
    const char *tensor; // with any slice; NULL for whatever matters most
    int64_t number;     // which of its executions, from the end if it is negative; by default the first that is bad
    bool of_all_runs;   // harm is sought in all the runs so far, and not in the current one alone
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

// What a NaN or Inf did in the step at which it vanished.
struct harm {
    enum {
        HARM_DECIDES,  // as HIDING_DECIDES
        HARM_OVERFLOW, // as HIDING_OVERFLOW
        HARM_SKIPS,    // a test found it, in so many runs that training has stopped
    } kind;
    uint64_t run;
    const struct node *node;
    size_t occurrence; // of the node in that run
    int slot;
    uint8_t kinds;             // BAD_* bits: what vanished
    struct trace_value *hider; // that output

    // An element of the output, which `alternative` has as it might have been.
    size_t index;
    gdbg_tensor *result, *alternative;

    // What the alternative changes in the end. A dump, or a run that has not ended, cannot be tried.
    bool was_tried;
    struct aftermath actual, other;
    struct departure departure;
};
void harm_free(struct harm *harm);

// The runs whose updates were skipped because a test found NaN or Inf.
struct skipped_runs {
    uint64_t count;
    uint64_t streak; // how many of them are the last that were looked at
};

// A node that made a NaN or Inf, and is no origin.
struct bystander {
    const struct node *node;
    int64_t iteration;
    uint64_t run;
    uint8_t kinds;
    bool cleared; // it has been shown to have no part in the answer, or if there is none, to do no harm
};

// A zeroed one is empty.
struct verdict {
    uint64_t run;                 // that the answer is about
    uint64_t current_run;         // the debugger's
    uint64_t first_run, last_run; // that were searched for harm
    enum concern concern;
    value_list origins; // one for each node; the first is the answer. Empty if nothing is bad.
    value_list path;    // from that to the subject, without the passes of a loop that lead round to the same node
    struct cause cause;
    struct harm harm; // of CONCERN_HIDDEN
    struct skipped_runs skipped;
    VEC(struct bystander) bystanders;
    VEC(struct trace *) traces; // that hold the values, the latest first
};
void verdict_free(struct verdict *verdict);

// Leaves the debugger where it is.
MUST_USE gdbg_status *debugger_why(struct debugger *debugger, const struct question *question, struct verdict *out);
