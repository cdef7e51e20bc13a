// Looks for the harm that leaves no NaN or Inf in a fetch. The runs are done again; those that make a bad value are
// traced; and where one vanishes and leaves a mark, the run is tried without that mark.
#pragma once

#include "src/debugger/queries.h"
#include "src/diagnosis/harm/bystanders.h"
#include "src/diagnosis/harm/what_if.h"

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
    struct run_effects actual, other;
    struct effect_difference difference;
};
void harm_free(struct harm *harm);

// The runs whose updates were skipped because a test found NaN or Inf.
struct skipped_runs {
    uint64_t count;
    uint64_t streak; // how many of them are the last that were looked at
};

// Before a search, all three runs are set to the current one, and the rest is zero.
struct harm_report {
    uint64_t first_run, last_run; // that were searched
    bool found;
    uint64_t run;   // in which it was
    bool is_hidden; // no fetch or variable is bad there, and `harm` says what went wrong
    struct harm harm;
    struct skipped_runs skipped;
};

struct harm_query {
    struct debugger *debugger;
    const struct kernel_registry *registry;
    struct mark origin;            // of the side trip, in a live session
    bool of_all_runs;              // so far, and not the current one alone
    struct trace *trace;           // of the current run
    struct bystanders *bystanders; // gets those that are met before any harm is
};

// It moves the driver, so it belongs on a side trip.
MUST_USE gdbg_status *harm_search_runs(const struct harm_query *query, struct harm_report *report);
// For a trace whose run cannot be done again.
MUST_USE gdbg_status *harm_search_trace(const struct harm_query *query, struct harm_report *report);
