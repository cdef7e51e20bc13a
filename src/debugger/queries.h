// What can be asked of a debugger without changing it. This is all that views and panes know of one.
#pragma once

#include "dumps/read/reader.h"
#include "src/debugger/config.h"
#include "src/watch/breakpoints.h"
#include "src/watch/filter.h"
#include "src/watch/recorder.h"

struct debugger;

enum stop_reason {
    STOP_NONE,
    STOP_FINISHED,
    STOP_FILTER,
    STOP_BREAKPOINT,
    STOP_WATCHPOINT,
    STOP_STEP,
    STOP_INTERRUPTED,
    STOP_FAILED
};

// How things stand. What it points to is borrowed, and valid until the debugger moves.
struct debugger_state {
    const char *path;                // of the model or the dump root; may be NULL
    size_t thread;                   // whose tensors are browsed
    const struct recorder *recorder; // of the current run, if that has been dumped
    const struct filters *filters;
    const struct dump_runs *stored_runs; // under `gdbg inspect`

    // The rest is zero under `gdbg inspect`.
    const struct session *session;
    enum phase phase;
    struct mark at;
    bool in_run;           // paused or failed
    const struct run *run; // as driver_current_run gives it
    enum stop_reason stop;
    const char *failure;   // the message, if that is STOP_FAILED
    const struct hit *hit; // of the breakpoint or watchpoint, if it is one of those
    bool stepping;         // the stepper is open
    uint64_t first_stepped_run;
    uint64_t last_run;             // the program has no more than this; 0 if it has no limit
    uint64_t edit_count;           // grows whenever the user changes a run
    const struct profile *profile; // of the last `run -p`, or NULL
};
struct debugger_state debugger_state(const struct debugger *debugger);

// Whether it has a model that runs, and not dumps.
bool debugger_is_live(const struct debugger *debugger);
const struct notifier *debugger_notifier(const struct debugger *debugger);
int64_t debugger_setting(const struct debugger *debugger, enum setting setting);
const char *debugger_thread_name(const struct debugger *debugger, size_t thread);
// The first enabled one that stops at `node`, or NULL.
const struct breakpoint *debugger_breakpoint_at(const struct debugger *debugger, const struct node *node);
const struct model *debugger_model(const struct debugger *debugger);
struct thread_pool *debugger_pool(const struct debugger *debugger); // may be NULL
// The kernels with which to compute a node again: the session's, or over a dump the usual ones.
MUST_USE gdbg_status *debugger_registry(struct debugger *debugger, const struct kernel_registry **out);
uint64_t debugger_run_number(const struct debugger *debugger);
// The job that `ri` and `pf` describe: the current run's, but a `feed` or `fetch` shows at once.
const struct job *debugger_job_in_view(const struct debugger *debugger);
// The run of the thread that was chosen or has stopped, and which that is. NULL if it is between runs.
const struct run *debugger_run_in_view(const struct debugger *debugger, size_t *thread);

// The fetches of a run that has finished, of which there are none before that. The value is borrowed.
size_t debugger_result_count(const struct debugger *debugger);
gdbg_tensor *debugger_result(const struct debugger *debugger, size_t index, struct edge *name);
// A variable's present value, which is borrowed. NULL if it has none.
MUST_USE gdbg_status *debugger_variable_value(const struct debugger *debugger, const struct node *variable,
                                              gdbg_tensor **out);

// The tensors of the current run so far, for the current thread. NULL if the run has not been dumped.
const struct dump *debugger_dump_at_hand(const struct debugger *debugger);
// A new reference that keeps that dump alive after the debugger has left its run, or NULL.
struct recorder *debugger_hold_dump(const struct debugger *debugger);

// These two may replay for their answer, and then leave the debugger where it was.

// As debugger_dump_at_hand, but a run that was not watched is dumped first.
MUST_USE gdbg_status *debugger_dump(struct debugger *debugger, const struct dump **out);
// The nodes whose variables, queues, tables or random streams differ from the start of the run in which the stepper
// opened.
MUST_USE gdbg_status *debugger_find_changes(struct debugger *debugger, node_list *out);
