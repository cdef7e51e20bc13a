// One call that runs the graph, from its request to its results.
#pragma once

#include "src/watch/recorder.h"
#include "ui/library/engine.h"

struct gdbg_call {
    struct engine *engine;
    struct caller caller;
    gdbg_request request;

    // What is to run. A part of a partial run feeds and fetches more than its request says.
    struct plan *plan;
    VEC(gdbg_tensor *) feeds; // in the plan's order
    struct run *parked;       // the run so far, if it has stepped aside while it is blocked

    bool timed;
    struct profile *profile;
    struct listeners timers;

    gdbg_status *failure;
    VEC(gdbg_tensor *) results; // in the plan's order
    gdbg_metadata *metadata;

    // Under a wrapper.
    struct wrapper *wrapper;
    uint64_t number;
    char thread[64];
    gdbg_action action;
    bool insists;               // on the stepper, whatever the filter and on_run_start would say
    bool restores;              // of GDBG_ACTION_STEP
    struct selection selection; // what is dumped where there is no front end; its regexes are the call's
    struct recorder *recorder;  // of its run, for on_run_end
    int signal;                 // that came for the program while the front end had its signals
};

void call_forget_selection(gdbg_call *call);
void call_release(gdbg_call *call);
#define SCOPED_CALL __attribute__((cleanup(call_release))) gdbg_call

// Reads the request, and checks that `out` can take its fetches.
MUST_USE gdbg_status *call_init(gdbg_call *call, struct engine *engine, const gdbg_request *request, gdbg_tensor **out);
// Gives the results and the metadata (if `out_metadata` is not NULL), or else the failure.
MUST_USE gdbg_status *call_deliver(gdbg_call *call, gdbg_tensor **out, gdbg_metadata **out_metadata);

// The rest need the session lock.

// Looks the request's names up, and checks its values.
MUST_USE gdbg_status *call_resolve(gdbg_call *call, struct resolved *out);
MUST_USE gdbg_status *call_plan(gdbg_call *call, const struct run_request *request, gdbg_tensor *const *feeds);
// If the call is timed, starts the clock and fills `timers`.
MUST_USE gdbg_status *call_start_timing(gdbg_call *call);
// Takes the results of its finished run, and the timings.
MUST_USE gdbg_status *call_collect(gdbg_call *call, const struct run *run);
// Does the run undebugged, and collects it.
MUST_USE gdbg_status *call_run_plainly(gdbg_call *call);
