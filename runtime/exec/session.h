// A model together with its state, and the threads that run on it.
#pragma once

#include "runtime/exec/run.h"

struct session_options {
    int threads; // 0: one for each CPU
    uint64_t seed;
    bool allow_writes;
    const atomic_bool *interrupt; // stops a run at its next node while it is set; may be NULL
    void (*print)(void *context, const struct node *node, struct bytes text); // what Print ops say; may be NULL
    void *print_context;
    const char *device; // the default one, as in "GPU:0"; NULL for the CPU
};

struct session;

// The model must outlive the session, and the session its plans and runs.
MUST_USE gdbg_status *session_new(const struct model *model, const struct session_options *options,
                                  struct session **out);
void session_free(struct session *session);
DEFINE_AUTO(session, session_free)

// Puts the model's stored variables in place and does its startup runs.
MUST_USE gdbg_status *session_start_up(struct session *session);

const struct model *session_model(const struct session *session);
const struct kernel_registry *session_registry(const struct session *session);
// Adds a table of kernels, as kernel_registry_add does, for the plans that are made afterwards.
MUST_USE gdbg_status *session_add_kernels(struct session *session, const struct kernel_def *table);
struct kernel_env *session_env(struct session *session);

// The full name of the device that the node runs on.
const char *session_device_of(const struct session *session, const struct node *node);

// Whether gdbg has the op, for the node's dtype.
bool session_can_run(const struct session *session, const struct node *node);

MUST_USE gdbg_status *session_plan(struct session *session, const struct run_request *request, struct plan **out);

// Advances a run of the main thread, and gives the queue runners their turns. A pause or an interrupt in any thread
// returns, and the next call goes on from there. It never comes back RUN_BLOCKED: a run that nothing can unblock is a
// Deadlock error, and one that waits for a failed runner gets that runner's error.
MUST_USE gdbg_status *session_resume(struct session *session, struct run *run, const struct observer *observer,
                                     enum run_state *state);

// Lets another caller's run be the main run, wherever the last one stands. No runner is observed afterwards, and
// `interrupt` replaces the flag of the options.
void session_hand_over(struct session *session, const atomic_bool *interrupt);

// Plans and runs once, unwatched. `results` gets a reference for each fetch. An interrupt is a Cancelled error. The
// queue runners move only if the run waits for them.
MUST_USE gdbg_status *session_run(struct session *session, const struct run_request *request, gdbg_tensor *const *feeds,
                                  gdbg_tensor **results);

// Queue runners: logical threads, numbered from 0, that each run one enqueue op over and over.

#define MAIN_THREAD SIZE_MAX

enum thread_state { THREAD_NOT_STARTED, THREAD_READY, THREAD_BLOCKED, THREAD_FINISHED, THREAD_FAILED };

// Borrowed until the session next runs or is restored.
struct thread_info {
    const char *name; // "QueueRunnerThread-<queue>-<enqueue op>"
    enum thread_state state;
    const struct node *queue, *enqueue;
    struct run *run;             // NULL between runs; a failed runner's stands before the node that failed
    uint64_t completed_runs;     // of `enqueue`
    const struct node *waits_on; // the queue, if it is blocked
    const gdbg_status *error;    // if it has failed
};

// They get their first turns with the next main run. Starting them again does nothing.
MUST_USE gdbg_status *session_start_runners(struct session *session);
// Ends them for good and closes their queues, cancelling the enqueues that wait. Returns the error of one that failed.
MUST_USE gdbg_status *session_stop_runners(struct session *session);
// Whether there are any, and they have been started.
bool session_has_runners(const struct session *session);

// Counts the model's runners, started or not.
size_t session_thread_count(const struct session *session);
struct thread_info session_thread(const struct session *session, size_t index);
const char *thread_state_name(enum thread_state state); // "not started"

// `observer` is borrowed, and watches all of the runner's runs from now on. NULL ends that.
void session_observe_thread(struct session *session, size_t index, const struct observer *observer);

// Which thread paused, was interrupted or failed in the last session_resume: a runner's index or MAIN_THREAD. Returns
// the runner's run; NULL for the main thread, and for a runner whose op could not even be planned.
struct run *session_stopped_run(const struct session *session, size_t *thread);

// Snapshots: the store and the runners, between two main runs. Running on from a restored one gives the same bits as
// running on did the first time. A snapshot must be freed before its session.

struct session_snapshot;

MUST_USE gdbg_status *session_snapshot(const struct session *session, struct session_snapshot **out);
// Holds the runners, but only those slots of the store that have changed since `earlier`. Restoring it leaves the other
// slots as they are. It has no session_snapshot_store.
MUST_USE gdbg_status *session_snapshot_changes(const struct session *session, const struct store_snapshot *earlier,
                                               struct session_snapshot **out);
// Changes nothing if it fails.
MUST_USE gdbg_status *session_restore(struct session *session, const struct session_snapshot *snapshot);
const struct store_snapshot *session_snapshot_store(const struct session_snapshot *snapshot);
void session_snapshot_free(struct session_snapshot *snapshot);
DEFINE_AUTO(session_snapshot, session_snapshot_free)
