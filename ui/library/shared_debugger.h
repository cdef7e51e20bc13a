// A wrapper's debugger, which the debugged threads use in turn. The thread that has it keeps the session lock until its
// call is over or its run blocks. A blocked run yields it to a waiting thread, and takes it again when it can go on.
#pragma once

#include "ui/library/call.h"
#include "ui/library/front_end.h"

struct shared_debugger {
    struct engine *engine;
    struct front_end *front; // NULL for GDBG_UI_NONE and GDBG_UI_CALLS

    // For whoever has the session lock.
    struct debugger *debugger; // NULL once debugging is over

    // Private.
    struct debugger_options options;
    struct arena strings;
    struct notifier notifier;
    struct host host;
    atomic_bool interrupt;
    atomic_int is_free, wanted;
    gdbg_call *call;
    bool may_go_on; // the session changed while the run that was withdrawn was waiting
    bool over;      // the debugger is to be freed as soon as nobody uses it
    size_t dump_holders;
};

// These need the session lock.

MUST_USE gdbg_status *shared_debugger_new(struct engine *engine, const gdbg_debug_options *options,
                                          struct shared_debugger **out);

// Does the call's run as its action says, and leaves the outcome in it. The caller passes `call->signal` on. The call
// then holds the run's dump, if there is one, until shared_debugger_forget_dump.
MUST_USE gdbg_status *shared_debugger_run(struct shared_debugger *shared, gdbg_call *call);
void shared_debugger_forget_dump(struct shared_debugger *shared, gdbg_call *call);

// Whether debugging goes on, and the user has not left the prompt.
bool shared_debugger_is_wanted(const struct shared_debugger *shared);

// To change the debugger between runs. Fails if debugging is over.
MUST_USE gdbg_status *shared_debugger_take(struct shared_debugger *shared, struct caller *caller);
void shared_debugger_leave(struct shared_debugger *shared);

// Ends debugging and removes the dumps that are not kept: now, or when the last call that uses them ends.
MUST_USE gdbg_status *shared_debugger_close(struct shared_debugger *shared);

// Needs no lock, since it comes after all other use.
void shared_debugger_free(struct shared_debugger *shared);
DEFINE_AUTO(shared_debugger, shared_debugger_free)
