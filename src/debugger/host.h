// Debugging inside a program that uses the library. Its calls are the runs: each is a job on the timeline, and a
// command that needs a run which the program has not asked for yet is postponed until it does.
//
// The program's other threads change the session too, between the runs and while one waits on a queue. What they did is
// kept with the job as a visit, which a replay repeats.
#pragma once

#include "src/debugger/debugger.h"

struct host {
    // Called when the latest run is blocked. It lets the other threads run, and succeeds when the run is worth another
    // try. To have the run withdrawn, it sets `withdraws` and fails.
    gdbg_status *(*wait)(void *context, const gdbg_status *deadlock);
    // Why the latest run has been interrupted and must end, or NULL for Ctrl-C.
    gdbg_status *(*check)(void *context);
    // Hears when the latest run starts and stops moving, replays aside.
    void (*moving)(void *context, bool moving);
    void *context;
    struct listener listener; // on the latest run, replays aside

    uint64_t runs;        // that the program has asked for
    gdbg_status *failure; // of the run that failed last, as the runtime gave it
    bool needs_call;      // the command under way cannot go on before the program's next call
    bool withdraws;
    bool only_steps;        // the prompt is to be left along with the stepper
    uint64_t runs_in_order; // how many of its runs a postponed `run` has done

    // Private.
    struct store_snapshot *left_as; // the store when the current visit began; NULL if no replay leads there
    uint64_t left_at, began_at;     // versions of the store
    uint64_t held;                  // bytes, by the jobs
    size_t next_visit;
};

// Debugs the threads that `thread_filter` matches, and whichever one calls. The session, its model and the host must
// outlive the debugger.
MUST_USE gdbg_status *debugger_open_hosted(const struct debugger_options *options, const struct notifier *notifier,
                                           struct session *session, struct host *host, struct debugger **out);
void host_free(struct host *host);

// Makes `job`, which is taken over and has a plan, the next run.
MUST_USE gdbg_status *host_offer_run(struct debugger *debugger, struct job *job);
// Goes to the end of the latest run from wherever the user has left things, heeding no breakpoint. Only Ctrl-C or a
// failure stops it short.
MUST_USE gdbg_status *host_finish_run(struct debugger *debugger);
// Ends the call: an unfinished run is left where it stands, and others may use the session.
MUST_USE gdbg_status *host_return(struct debugger *debugger);
// Between two calls: puts the session back to the end of the latest run, so that a command can go from there. What the
// program has changed since is left in `*changes`, which may then be NULL.
MUST_USE gdbg_status *host_borrow(struct debugger *debugger, struct session_snapshot **changes);
// Ends that, wherever the command has left things, and makes those changes again.
MUST_USE gdbg_status *host_give_back(struct debugger *debugger, const struct session_snapshot *changes);
// In place of host_return: takes the blocked run off the timeline, so that it can be offered again later. If it has
// changed anything, `*parked` is a copy of it to go on from.
MUST_USE gdbg_status *host_withdraw_run(struct debugger *debugger, struct run **parked);

static inline bool host_postpones(const struct debugger *debugger) {
    return debugger->driver.host && debugger->driver.host->needs_call;
}

// For the driver of a debugger that has a host.
extern const struct driver_hooks host_hooks;
