// Shares one operating-system thread among the main run and the queue runners, in an order that depends on nothing but
// the model and its state. docs/threads.md gives the order. Only the session uses this.
#pragma once

#include "runtime/exec/session.h"
#include "runtime/kernels/queues/usage.h"

#define NEVER UINT64_MAX

// What a runner's plan may do to one queue.
struct queue_use {
    resource_id queue;
    unsigned roles; // enum queue_role
};

// The part of a runner that changes as it runs, and that snapshots hold.
struct runner_progress {
    enum thread_state state;
    struct run *run;    // NULL between runs
    gdbg_status *error; // of a failed runner
    bool reported;      // the error has failed a main run
    bool closing;       // its run is the queue's close op
    uint64_t completed;
    uint64_t ticket; // orders the blocked runners by how long they have waited
    // Versions of the store: when its run began, and when it was last found unable to change anything.
    uint64_t began_at, stalled_at;
};

struct runner {
    char *name;
    const struct queue_runner_def *def;
    const struct node *enqueue;
    const struct observer *observer;
    resource_id queue; // def->queue's
    // Made when first needed. One that cannot be made fails the runner.
    struct plan *plan, *close_plan;
    VEC(struct queue_use) uses;
    struct runner_progress progress;
    bool wanted; // the main run waits for it, directly or through others
};

// Whose turn it is.
struct turns {
    bool started;
    bool opened;     // the round that opens a main run has begun, and the main run has not moved since
    size_t opening;  // the next runner in that round
    size_t rotation; // where the search for a wanted runner begins
    size_t current;  // the thread whose turn a pause or an error has cut short; else MAIN_THREAD
    uint64_t tickets, main_stalled_at;
};

struct scheduler {
    const struct model *model;
    const struct kernel_registry *registry;
    const struct kernel_env *env;
    const atomic_bool *interrupt;
    struct runner *runners;
    size_t count;
    struct turns turns;
    size_t stopped; // the thread that made scheduler_resume return
};

// scheduler_runners.c

// Names the runners. `model`, `registry`, `env` and `interrupt` must be set, and the rest zeroed.
MUST_USE gdbg_status *scheduler_init(struct scheduler *scheduler);
void scheduler_free(struct scheduler *scheduler);
MUST_USE gdbg_status *scheduler_start(struct scheduler *scheduler);
// Finishes every runner where it stands. Returns the error of the first that had failed.
MUST_USE gdbg_status *scheduler_stop(struct scheduler *scheduler);

// The plan of the runner's enqueue op, or of its close op once it is closing.
MUST_USE gdbg_status *runner_plan(const struct scheduler *scheduler, struct runner *runner, const struct plan **out);

// Otherwise it is for elements.
static inline bool is_wait_for_room(struct run_wait wait) { return queue_role_of(wait.node) == QUEUE_FILLS; }
bool runner_can_end_wait(const struct scheduler *scheduler, const struct runner *runner, struct run_wait wait);

// Whether it fills a queue that has no capacity to hold it back, and that has plenty already.
bool runner_is_far_ahead(const struct scheduler *scheduler, const struct runner *runner);

// `to` must be zeroed, and needs runner_progress_free even after a failure.
MUST_USE gdbg_status *runner_progress_copy(struct runner_progress *to, const struct runner_progress *from);
void runner_progress_free(struct runner_progress *progress);

// scheduler.c

// As session_resume.
MUST_USE gdbg_status *scheduler_resume(struct scheduler *scheduler, struct run *run, const struct observer *observer,
                                       enum run_state *state);

// scheduler_deadlock.c

// Says why nothing will ever unblock the main run.
MUST_USE gdbg_status *scheduler_explain_deadlock(const struct scheduler *scheduler, const struct run *run);
