// A debugging session: a model that runs, or dumps being inspected, and all that the user has set up. Commands act on
// this, and front ends never see inside it.
#pragma once

#include "runtime/codecs/npy.h"
#include "src/debugger/config.h"
#include "src/job/init_log.h"
#include "src/watch/breakpoints.h"
#include "src/watch/filter.h"
#include "src/watch/recorder.h"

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

    // Under `gdbg run`; `session` is NULL otherwise.
    struct model *model;
    struct session *session;
    struct prologue prologue;
    struct driver driver;
    struct dump_writer *writer;
    struct breakpoints breakpoints;
    struct stepper stepper;
    struct profile *profile;      // of the last `run -p`, or NULL
    uint64_t last_run;            // the program has no more than this; 0 if it has no limit
    enum stop_reason stop;        // why it is where it is
    char *failure;                // the message, if that is STOP_FAILED
    struct named_tensors fetched; // for --out: by the latest run that finished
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

// Adds to `inputs` the file, if any, that the text of a feed's value names.
MUST_USE gdbg_status *debugger_note_feed(struct debugger *debugger, const char *value);

const struct model *debugger_model(const struct debugger *debugger);
struct thread_pool *debugger_pool(const struct debugger *debugger); // may be NULL
uint64_t debugger_run_number(const struct debugger *debugger);
// The job that `ri` and `pf` describe: the current run's, but a `feed` or `fetch` shows at once.
const struct job *debugger_job_in_view(const struct debugger *debugger);
// The run of the thread that was chosen or has stopped, and which that is. NULL if it is between runs.
const struct run *debugger_run_in_view(const struct debugger *debugger, size_t *thread);
// False only if it is sure that in the current or next run no debugged thread executes any of the nodes.
bool debugger_may_reach(struct debugger *debugger, const node_list *nodes);
// A clause to end a message that a node is out of reach; empty unless some queue runner is not debugged.
const char *debugger_thread_advice(const struct debugger *debugger);
// While paused in a function, a name means that function's node if it has one. Narrows what find_nodes gave.
void debugger_prefer_current_function(const struct debugger *debugger, const char *name, node_list *nodes);

// The tensors of the current run so far, for the current thread. A run that was not watched is replayed for them.
MUST_USE gdbg_status *debugger_dump(struct debugger *debugger, const struct dump **out);
// The same without a replay: NULL if the run has not been dumped.
const struct dump *debugger_dump_at_hand(const struct debugger *debugger);

// Goes to the end of another run, or opens its dump.
MUST_USE gdbg_status *debugger_goto(struct debugger *debugger, uint64_t run);
MUST_USE gdbg_status *debugger_find_stored_run(const struct debugger *debugger, uint64_t run,
                                               const struct dump_run **out);
MUST_USE gdbg_status *debugger_open_stored_run(struct debugger *debugger, const struct dump_run *stored);

void debugger_keep_dumps(struct debugger *debugger);
