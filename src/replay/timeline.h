// The past of a debugging session. Runs are deterministic, so any point can be reached again from a snapshot before it
// and a record of everything that the user changed on the way.
#pragma once

#include "src/job/job.h"
#include "src/replay/moments.h"

// The point just before one execution of a node; without a node, the end of the run.
struct mark {
    uint64_t run;
    const struct node *node;
    size_t thread;
    uint64_t thread_run; // which of a queue runner's own runs
    uint64_t path;       // a hash of the calls and loop passes around it
    uint64_t position;   // of the main thread's run, or less. It is no part of what the mark means.
};

static inline bool mark_equal(struct mark a, struct mark b) {
    return a.run == b.run && a.node == b.node &&
           (!a.node || (a.thread == b.thread && a.thread_run == b.thread_run && a.path == b.path));
}

struct edit {
    enum {
        EDIT_OUTPUT,   // that execution's output becomes `value`
        EDIT_VARIABLE, // there, the variable becomes `value`
        EDIT_CUT,      // there, the run was abandoned
    } kind;
    struct mark at;
    bool any_path; // of EDIT_OUTPUT: every execution in the run
    int slot;
    resource_id variable;
    gdbg_tensor *value;
};
typedef VEC(struct edit) edit_list;

struct epoch {
    uint64_t first_run;
    struct job *job;
};
typedef VEC(struct epoch) epoch_list;

// The jobs and edits as they were, copied when they first change. The jobs are shared with the timeline.
struct savepoint {
    bool set;
    uint64_t first_changed_run; // 0 while nothing has changed
    epoch_list epochs;
    edit_list edits;
};

struct timeline {
    struct session *session;
    uint64_t budget; // bytes
    bool forgets;    // it takes no snapshots at all
    epoch_list epochs;
    VEC(struct timeline_snapshot {
        uint64_t run; // the snapshot is of the moment before it
        struct session_snapshot *snapshot;
        uint64_t bytes;
    }) checkpoints; // in order
    struct moments moments;
    edit_list edits;
    struct savepoint savepoint;
    uint64_t edits_made;
    double due;          // when the next snapshot is worth its cost
    double moment_pause; // that the latest moment called for; the next run waits as long for its first
};

void timeline_free(struct timeline *timeline);

struct job *timeline_job(const struct timeline *timeline, uint64_t run);
// As it was set, with all of a capture's kinds of run.
struct job *timeline_whole_job(const struct timeline *timeline, uint64_t run);
// Takes over `job`, for the runs from `first_run` on. Those that had happened are forgotten.
MUST_USE gdbg_status *timeline_set_job(struct timeline *timeline, uint64_t first_run, struct job *job);

// Retains the value. Later runs are forgotten.
MUST_USE gdbg_status *timeline_add_edit(struct timeline *timeline, struct edit edit);
// Takes back the cut of a run that is to go on after all.
MUST_USE gdbg_status *timeline_uncut(struct timeline *timeline, uint64_t run);

// From now on the history can be put back as it is, whatever is changed or forgotten.
void timeline_set_savepoint(struct timeline *timeline);
void timeline_drop_savepoint(struct timeline *timeline);
// Puts it back and drops the savepoint. The newest job stays, if it was set since, and holds from `run`.
void timeline_undo(struct timeline *timeline, uint64_t run);

// For a run that has gone another way than before.
void timeline_forget_after(struct timeline *timeline, uint64_t run);
// Makes the runs before `run` unreachable, and frees what only they needed.
void timeline_forget_before(struct timeline *timeline, uint64_t run);

// What the store holds now that `previous`, which may be NULL, does not.
uint64_t timeline_bytes_since(const struct store *store, const struct store_snapshot *previous);

// Called just before each run. Takes a snapshot if one is due, or `wanted`.
MUST_USE gdbg_status *timeline_before_run(struct timeline *timeline, uint64_t run, bool wanted);

// Called now and then during a run, at a point where it may be copied. Takes a snapshot if one is due. `*due` is the
// caller's to keep from call to call, and starts at 0.
MUST_USE gdbg_status *timeline_within_run(struct timeline *timeline, uint64_t number, const struct run *run,
                                          double *due);

// The latest snapshot from which `run` can be reached, or NULL.
const struct timeline_snapshot *timeline_checkpoint_for(const struct timeline *timeline, uint64_t run);
