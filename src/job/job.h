// What each run is to do: its feeds, fetches and targets. It stands in for the program that would have called
// Session.run.
#pragma once

#include "base/notifier.h"
#include "runtime/exec/session.h"
#include "runtime/graph/capture.h"
#include "src/job/options.h"

struct feed {
    struct edge tensor;
    gdbg_tensor *value;
    bool made_up;        // by gdbg, for want of any from the user
    bool is_filler;      // the value is random, zeros or ones, whoever asked for that
    bool from_file;      // of --feeds
    bool batched;        // each run gets the next `minibatch` rows
    bool transposed;     // it was given with its channels at the other end
    const char *meaning; // of one that is made up to suit its purpose: "consecutive positions"; otherwise NULL
    // If not NULL, each of this capture's runs has the value under `key`, and `value` is only the first of them.
    const struct capture *capture;
    const char *key;
};

struct job {
    VEC(struct feed) feeds;
    edge_list fetches;
    node_list targets;
    int64_t minibatch;
    uint64_t seed;
    bool automatic;              // gdbg supplies what is missing: there is --make-up, or no fetch, target or feed
    bool shares_feeds;           // with another model, which may have their channels at the other end
    bool outputs_chosen;         // by gdbg
    const struct node *training; // the graph's training op, if they are and it has one
    struct plan *plan;           // made on first use

    // A capture has a job for each kind of run. The first stands for them all, and owns the others.
    const struct capture *capture;
    struct job *next_kind;

    // For a call of a program that uses the library (host.h). Its plan is borrowed, and may have more fetches.
    bool is_call;
    char thread[64];                       // the caller's name
    struct run *start;                     // where to go on from, or NULL
    VEC(struct session_snapshot *) visits; // before the run, then each time that it waited; NULL where nothing changed
    gdbg_status *gave_up;                  // why it waited no longer
    uint64_t bytes;
};

// Follows the options, and chooses where they are silent. An automatic job is complete only after `initialise`.
MUST_USE gdbg_status *job_new(struct session *session, const struct debugger_options *options,
                              const struct notifier *notifier, struct job **out);
MUST_USE gdbg_status *job_copy(const struct job *job, struct job **out);
void job_free(struct job *job);
DEFINE_AUTO(job, job_free)

// The one that does that run: `job` itself, unless it is a capture's first.
struct job *job_of_run(struct job *job, uint64_t run);

// These change a job that has no plan yet. `text` is a value as `--feed` takes it.
MUST_USE gdbg_status *job_feed(struct job *job, struct edge tensor, const char *text);
MUST_USE gdbg_status *job_fetch(struct job *job, struct edge tensor);
// `shape` is for a value that has none of its own.
MUST_USE gdbg_status *job_feed_shaped(struct job *job, struct edge tensor, const struct shape *shape, const char *text,
                                      bool made_up);
// For a job that has not run. The feed's value is borrowed, and cast.
MUST_USE gdbg_status *job_feed_as(struct job *job, struct feed feed);

MUST_USE gdbg_status *feed_check_shape(struct edge tensor, const struct shape *given);
// Whether an input takes that shape only with its channels at the other end. If so, sets the order of its axes.
bool feed_fits_transposed(struct edge tensor, const struct shape *given, int order[MAX_RANK]);

struct feed *job_find_feed(const struct job *job, struct edge tensor);

// The request borrows from the job and from `fed`, an empty list that the caller frees.
MUST_USE gdbg_status *job_request(const struct job *job, edge_list *fed, struct run_request *out);
// `notifier` hears of warnings, and may be NULL.
MUST_USE gdbg_status *job_plan(struct job *job, struct session *session, const struct notifier *notifier);

// One pass over the arrays that are dealt out in minibatches. It ends with a short batch, unless a tensor that is fed
// fixes its number of rows. All zero if there are no such arrays.
struct epoch_size {
    uint64_t rows, rows_fed, runs;
};
struct epoch_size job_epoch_size(const struct job *job);

// After how many runs the feeds repeat, or a capture ends.
uint64_t job_period(const struct job *job);

// The rows of those arrays that a run gets.
struct row_range {
    uint64_t first, count;
};
struct row_range job_rows(const struct job *job, uint64_t run);

// What a feed gives the run numbered `run`.
MUST_USE gdbg_status *job_feed_value(const struct job *job, const struct feed *feed, uint64_t run, gdbg_tensor **out);
// The same for all of them. `out` starts zeroed, and is the caller's to release even after a failure.
MUST_USE gdbg_status *job_feed_values(const struct job *job, uint64_t run, gdbg_tensor **out);
// Needs the plan.
MUST_USE gdbg_status *job_start_run(const struct job *job, uint64_t run, struct run **out);

// Whether a run changes the session's state, and whether one run may differ from the next. They need the plan.
bool job_has_effects(const struct job *job);
bool job_varies(const struct job *job);
