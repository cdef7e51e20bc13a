// A debugging session: a model that runs, or dumps being inspected, and all that the user has set up. Commands act on
// this. Views and panes see only queries.h.
#pragma once

#include "runtime/codecs/npy.h"
#include "src/debugger/queries.h"
#include "src/job/init_log.h"
#include "src/replay/fidelity.h"

struct stepper {
    bool open, restores;
    uint64_t first_run;             // in which it opened
    struct session_snapshot *start; // of that run, once it has been needed and the timeline had none
    bool hinted;                    // the user has been told what to try next
};

struct debugger {
    const struct debugger_options *options;
    const struct notifier *notifier;
    struct config config;
    struct filters filters;
    struct input_files inputs; // which no output may replace
    struct recorder *recorder; // of the current run, if that has been dumped
    size_t thread;             // whose tensors are browsed

    // Under `gdbg inspect`.
    struct dump_runs stored_runs;
    struct kernel_registry kernels; // empty until debugger_registry is asked

    // Under `gdbg run`; `session` is NULL otherwise.
    struct model *model;
    struct session *session;
    struct init_log init_log;
    struct driver driver;
    struct dump_writer *writer;
    struct breakpoints breakpoints;
    struct stepper stepper;
    struct profile *profile;      // of the last `run -p`, or NULL
    uint64_t last_run;            // the program has no more than this; 0 if it has no limit
    enum stop_reason stop;        // why it is where it is
    char *failure;                // the message, if that is STOP_FAILED
    struct named_tensors fetched; // for --out: by the latest run that finished
    struct fidelity fidelity;     // of a capture's replay
    bool has_told_of_departure;   // or is about to, on a page
    bool has_fetched, keeps_dumps;
    bool interactive;    // someone is at the prompt, so the session goes on after Ctrl-C
    bool run_has_failed; // set along with an error that is the run's and not the command's
};

// Loads the model and initialises it. The options and the notifier must outlive the debugger. `*run_failed` tells an
// initialiser's error from a bad input.
MUST_USE gdbg_status *debugger_open(const struct debugger_options *options, const struct notifier *notifier,
                                    struct debugger **out, bool *run_failed);
// The same for a model that is loaded already, which it takes over.
MUST_USE gdbg_status *debugger_open_model(struct model *model, const struct debugger_options *options,
                                          const struct notifier *notifier, struct debugger **out, bool *run_failed);
// Opens the latest run under a dump root.
MUST_USE gdbg_status *debugger_inspect(const struct debugger_options *options, const struct notifier *notifier,
                                       struct debugger **out);
// Completes the current dump and says where kept ones are. Only freeing may follow.
MUST_USE gdbg_status *debugger_close(struct debugger *debugger);
void debugger_free(struct debugger *debugger);
DEFINE_AUTO(debugger, debugger_free)

// The runs that --runs or a capture gives the program; 0 for no limit.
uint64_t debugger_planned_runs(const struct debugger *debugger);

// Adds to `inputs` the file, if any, that the text of a feed's value names.
MUST_USE gdbg_status *debugger_note_feed(struct debugger *debugger, const char *value);

// False only if it is sure that in the current or next run no debugged thread executes any of the nodes.
bool debugger_may_reach(struct debugger *debugger, const node_list *nodes);
// A clause to end a message that a node is out of reach; empty unless some queue runner is not debugged.
const char *debugger_thread_advice(const struct debugger *debugger);
// While paused in a function, a name means that function's node if it has one. Narrows what find_nodes gave.
void debugger_prefer_current_function(const struct debugger *debugger, const char *name, node_list *nodes);

// Goes to the end of another run, or opens its dump.
MUST_USE gdbg_status *debugger_goto(struct debugger *debugger, uint64_t run);
MUST_USE gdbg_status *debugger_find_stored_run(const struct debugger *debugger, uint64_t run,
                                               const struct dump_run **out);
MUST_USE gdbg_status *debugger_open_stored_run(struct debugger *debugger, const struct dump_run *stored);

void debugger_keep_dumps(struct debugger *debugger);
