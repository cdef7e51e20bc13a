// A wrapper's debugger, at which the debugged threads take turns. Whoever sits there keeps the gate until the call is
// over or its run blocks. A blocked run gets up for a thread that is waiting, and comes back when it may go on.
#pragma once

#include "ui/library/call.h"
#include "ui/library/front_end.h"

struct seat {
    struct engine *engine;
    struct front_end *front; // NULL for GDBG_UI_NONE

    // For whoever has the gate.
    struct debugger *debugger; // NULL once debugging is over

    // Private.
    struct debugger_options options;
    struct arena strings;
    struct notifier notifier;
    struct host host;
    atomic_bool interrupt;
    atomic_int vacant, wanted;
    gdbg_call *call;
    bool may_go_on; // the session changed while the run that was withdrawn was waiting
    bool over;      // the debugger is to be freed as soon as nobody uses it
    size_t borrowers;
};

// These need the gate.

MUST_USE gdbg_status *seat_new(struct engine *engine, const gdbg_debug_options *options, struct seat **out);

// Does the call's run as its action says, and leaves the outcome in it. The caller passes `call->signal` on. The call
// then holds the run's dump, if there is one, until seat_forget_dump.
MUST_USE gdbg_status *seat_run(struct seat *seat, gdbg_call *call);
void seat_forget_dump(struct seat *seat, gdbg_call *call);

// To change the debugger between runs. Fails if debugging is over.
MUST_USE gdbg_status *seat_take(struct seat *seat, struct caller *caller);
void seat_leave(struct seat *seat);

// Ends debugging and removes the dumps that are not kept: now, or when the last call that uses them ends.
MUST_USE gdbg_status *seat_close(struct seat *seat);

// Needs no gate, since it comes after all other use.
void seat_free(struct seat *seat);
DEFINE_AUTO(seat, seat_free)
