// One execution of a plan: a state machine that can stop between any two nodes and go on later. Calls and loops are
// frames on the heap, and a blocked node holds no thread.
#pragma once

#include "runtime/exec/plan.h"

struct run;

// A node about to run, or one that just has.
struct execution {
    struct run *run;
    const struct node *node;
    // After: node->output_count of them, NULL where dead. Borrowed; a reference needs run_dereference. The rest of the
    // run sees what an observer puts here with tensor_replace.
    gdbg_tensor **outputs;
    bool fed; // the node did not run: the outputs that are there were fed
};

enum {
    WATCH_BEFORE = 1,
    WATCH_AFTER = 2,
    WATCH_NOT_FINITE = 8, // as WATCH_AFTER, but a node whose outputs are all finite may go unreported
    WATCH_ANY_AFTER = WATCH_AFTER | WATCH_NOT_FINITE,
};

// The one window that a debugger has into a run. Dead nodes are not reported. An error from a callback fails the run.
struct observer {
    const uint8_t *watches; // WATCH_* bits, by node id
    gdbg_status *(*before)(void *context, const struct execution *execution, bool *pause);
    gdbg_status *(*after)(void *context, const struct execution *execution, bool *pause);
    void *context;
    bool in_place; // `outputs` may be on a device still, and are the callback's to fetch
};

enum run_state {
    RUN_FINISHED,
    RUN_PAUSED,      // by the observer
    RUN_INTERRUPTED, // by the flag given to run_resume
    RUN_BLOCKED,     // on a queue, with nothing else that it can do meanwhile
};

// `feeds` are in the order of the request, and must have their tensors' dtypes.
MUST_USE gdbg_status *run_new(const struct plan *plan, gdbg_tensor *const *feeds, struct run **out);
// An independent run that stands at the same point. Tensors are shared.
MUST_USE gdbg_status *run_copy(const struct run *run, struct run **out);
void run_free(struct run *run);
DEFINE_AUTO(run, run_free)

// Runs until `*state` says why not. On an error the run stays before the failed node, with its inputs, and resuming
// tries that node again. `observer` and `interrupt` may be NULL.
MUST_USE gdbg_status *run_resume(struct run *run, const struct observer *observer, const atomic_bool *interrupt,
                                 enum run_state *state);

// Has `reached` called from run_resume when a pass of a loop or a call ends, once the run has come to `position`. The
// run then stands between two nodes, and may be copied. A copy has no milestone.
struct run_milestone {
    uint64_t position;
    void (*reached)(void *context, struct run *run); // NULL for none
    void *context;
};
void run_set_milestone(struct run *run, struct run_milestone milestone);
// The memory that holding the run takes if `earlier`, a copy of it or NULL, is held too. Roughly.
uint64_t run_weight(const struct run *run, const struct run *earlier);

// The fetched values of a finished run, in the order of the request. They are the run's.
gdbg_tensor *const *run_results(const struct run *run);

// The node that the run is about to execute, is blocked at or failed at; NULL at the end.
const struct node *run_next_node(const struct run *run);
// The ops that a blocked run is parked at, run_next_node first. Any one of them may be what lets it go on.
struct run_wait {
    const struct node *node;
    resource_id queue;
};
size_t run_wait_count(const struct run *run);
struct run_wait run_wait_at(const struct run *run, size_t index);
// Whether the observer asked for a pause after the last node, when the run could only finish. It is told once.
bool run_take_final_pause(struct run *run);
// The session's GPU, or NULL.
struct device *run_device(const struct run *run);
// How many nodes it has executed.
uint64_t run_position(const struct run *run);

// An input of that node, borrowed; NULL if it is dead or gone.
gdbg_tensor *run_input(const struct run *run, int input);
// A tensor's latest value if the run still holds it, borrowed; else NULL.
gdbg_tensor *run_value(const struct run *run, struct edge tensor);

// The canonical order of the graph or function that the run is in.
struct run_step {
    const struct node *node; // NULL for the ends of a loop
    enum { STEP_IS_DONE, STEP_IS_DEAD, STEP_IS_NEXT, STEP_IS_AHEAD } state;
    bool fed;
};
size_t run_step_count(const struct run *run);
size_t run_next_step(const struct run *run); // run_step_count at the end
struct run_step run_step_at(const struct run *run, size_t index);

// The calls and loops that the run is inside, the outermost first.
struct run_frame {
    const struct node *node;      // the call, or an Enter of a v1 loop
    const struct graph *function; // what the call is running; NULL for a v1 loop
    int64_t iteration;            // -1 unless it is a loop, or a stage of a pipeline
    // Of a call that the node's kernel has asked for (kernels/calls.h): which of its requests, from 1, and the subject.
    uint64_t request;
    const struct object *subject;
};
size_t run_depth(const struct run *run);
struct run_frame run_frame_at(const struct run *run, size_t depth);
// The subject of the innermost call that has one, or NULL.
const struct object *run_subject(const struct run *run);
// The pass of the innermost loop, or -1.
int64_t run_iteration(const struct run *run);
// The greatest that this has been for any node of `graph`.
int64_t run_furthest_iteration(const struct run *run, const struct graph *graph);

// The present value behind a reference to a variable (NULL if it has none). Any other tensor is returned as it is.
gdbg_tensor *run_dereference(const struct run *run, gdbg_tensor *tensor);
// The same, but it stays on its device if it is there.
gdbg_tensor *run_dereference_in_place(const struct run *run, gdbg_tensor *tensor);
// For an observer that is `in_place`.
MUST_USE gdbg_status *execution_fetch_outputs(const struct execution *execution);
// The store that a handle made by this run refers into.
const struct store *run_store_of(const struct run *run, resource_id id);
