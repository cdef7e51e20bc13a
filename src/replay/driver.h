// Moves a session through its timeline: forwards, with listeners on the nodes that pass, or to any mark by replay.
// Plain runs, the analyzer and the stepper all go through here, so they cannot disagree.
#pragma once

#include "base/regex.h"
#include "runtime/state/file_log.h"
#include "src/replay/timeline.h"

struct driver;

// An execution, as a listener hears of it.
struct event {
    struct driver *driver;
    struct run *run;
    const struct node *node;
    gdbg_tensor **outputs; // as in struct execution
    bool fed;
    size_t thread;
};

struct listener {
    uint8_t everywhere;     // WATCH_* bits for all nodes
    const uint8_t *watches; // more of them, by node id; may be NULL
    gdbg_status *(*before)(void *context, const struct event *event);
    gdbg_status *(*after)(void *context, const struct event *event);
    void *context;
    bool hears_all_threads; // the threads that are not debugged, too
    bool in_place;          // as in struct observer
};

enum { MOST_LISTENERS = 8 };

// A zeroed set is empty.
struct listeners {
    struct listener items[MOST_LISTENERS];
    size_t count;
};

// Ignores a listener that watches nothing.
void listeners_add(struct listeners *listeners, struct listener listener);

enum phase {
    PHASE_IDLE,     // between runs, with none to show
    PHASE_PAUSED,   // before the node of `at`
    PHASE_FAILED,   // there too: that node failed
    PHASE_FINISHED, // at the end of the run, with its results
};

// What the driver leaves to a program whose calls the runs are.
struct driver_hooks {
    // Before each run: repeats what the program's other threads did ahead of it.
    gdbg_status *(*begin_run)(struct driver *driver, const struct job *job);
    // In place of session_resume: a blocked run goes on when other threads have had their turn.
    gdbg_status *(*resume)(struct driver *driver, const struct listeners *listeners, enum run_state *state);
    // For a run that has just been interrupted. If the program is the cause, that is its failure, and replays end
    // there.
    gdbg_status *(*explain_interrupt)(struct driver *driver);
    // Of the thread that asked for the current run.
    const char *(*thread_name)(const struct driver *driver);
};

struct driver {
    struct session *session;
    const struct notifier *notifier;
    struct timeline timeline;
    enum phase phase;
    struct mark at;    // `at.run` is the current run, or the last; 0 before the first
    struct run *run;   // the main thread's
    uint64_t furthest; // the latest run that has ever begun
    bool interrupted;  // the last pause was for Ctrl-C
    bool starts_runners;
    struct host *host;                // the program whose calls the runs are, or NULL; the driver never looks inside
    const struct driver_hooks *hooks; // set along with `host`
    size_t node_count;                // that the model had when the latest run was set up

    // Private.
    struct thread_observer *thread_observers; // one for each runner, then the main thread's
    size_t thread_observer_count;
    struct listeners active;
    uint8_t *watches, *own_watches, *all_watches;
    bool watches_own, stopping;
    bool needs_rewind;  // the session is in a state from which no run follows
    bool retried;       // the current run has gone on after a failure, which no replay does
    bool is_first_time; // driver_approach has begun a run that is no replay
    double moment_due;
    struct mark goal, resumed_at;
    struct file_log files;
};

// Takes over `job`. Only the threads that `thread_filter` matches are debugged.
MUST_USE gdbg_status *driver_init(struct driver *driver, struct session *session, struct job *job,
                                  const struct regex *thread_filter, const struct notifier *notifier);
void driver_free(struct driver *driver);

// The job of the current run, and that of the next.
struct job *driver_job(const struct driver *driver);
struct job *driver_next_job(const struct driver *driver);

static inline bool driver_in_run(const struct driver *driver) {
    return driver->phase == PHASE_PAUSED || driver->phase == PHASE_FAILED;
}
// The run of the thread that is paused or has failed; else the main thread's, or NULL.
struct run *driver_current_run(const struct driver *driver);

#define MAIN_THREAD_NAME "MainThread"
const char *driver_thread_name(const struct driver *driver, size_t thread);
bool driver_debugs_thread(const struct driver *driver, size_t thread);

// Ends an unfinished run where it stands.
MUST_USE gdbg_status *driver_abandon(struct driver *driver);
// Lets go of the current run and records nothing. After one that has finished or failed, the next can begin; after a
// paused one, only a rewind may follow.
void driver_drop_run(struct driver *driver);
// Starts the next run, after abandoning the current one, and executes nothing yet. `memorable` asks for a snapshot.
MUST_USE gdbg_status *driver_begin(struct driver *driver, bool memorable);

// Goes on until the run ends, a listener stops it, or Ctrl-C. An error leaves it in PHASE_FAILED.
MUST_USE gdbg_status *driver_resume(struct driver *driver, const struct listeners *listeners);

// The same, on a side trip: the history stays as it is, and nothing is printed or saved.
MUST_USE gdbg_status *driver_look_ahead(struct driver *driver, const struct listeners *listeners);

// For listeners: pauses before the node being announced, or else before the next one.
void driver_stop(struct driver *driver);
struct mark event_mark(const struct event *event);
// The hash that a mark has for the outermost `depth` frames of a run.
uint64_t path_hash(const struct run *run, size_t depth);

// Fails if a file has changed that would be read on the way to the end of `run`. Asking before setting out means that
// the present is not left for a past that cannot be reached.
MUST_USE gdbg_status *driver_check_files(const struct driver *driver, uint64_t run);
// The same for the way to the moment before it.
MUST_USE gdbg_status *driver_check_files_before(const struct driver *driver, uint64_t run);

// Goes to the moment before `run` begins, in PHASE_IDLE. Ctrl-C gives Cancelled, and a pause somewhere on the way.
MUST_USE gdbg_status *driver_rewind(struct driver *driver, uint64_t run);

// Goes to the moment before the first run without a snapshot of it: `start` is to bring the session there. Printing and
// saving are not repeated.
MUST_USE gdbg_status *driver_start_over(struct driver *driver, gdbg_status *(*start)(void *context), void *context);

// For a search backwards from `goal`. Goes to the last snapshot within its run that is at `*limit` or before, and else
// to the run's start. `*limit` starts as UINT64_MAX; it is lowered for a next try that starts twice as far back, and is
// 0 once the start has been tried. driver_replay_to must follow.
MUST_USE gdbg_status *driver_approach(struct driver *driver, struct mark goal, uint64_t *limit);
MUST_USE gdbg_status *driver_replay_to(struct driver *driver, struct mark goal, const struct listeners *listeners);

// Goes to a mark, with any `listeners` on its run from the start; with none, from the nearest snapshot. If the run
// fails first, the phase says so and so does the status; if it ends first, it stays at the end. Printing and saving are
// not repeated.
MUST_USE gdbg_status *driver_travel(struct driver *driver, struct mark goal, const struct listeners *listeners);
