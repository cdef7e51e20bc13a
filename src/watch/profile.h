// How long each node of a run took.
#pragma once

#include "src/replay/driver.h"

struct timing {
    const struct node *node;
    size_t thread;
    int64_t iteration;
    double start;     // seconds since the run began
    double op_time;   // the node's own work; for a call, without that of the nodes inside it
    double exec_time; // with the executor's work up to the next node
    double span;      // from start to end, a call's nodes included
    uint64_t output_bytes;
};

struct profile {
    uint64_t run;
    bool complete;              // the run came to its end without a pause
    VEC(struct timing) timings; // in the order of starting

    // Private.
    double began;
    VEC(size_t) open; // timings that have not ended: calls, and nodes blocked on other threads
    size_t latest;    // the timing that the time since `latest_end` is charged to, plus one
    double latest_end;
};

// Replaces `*profile` with an empty one.
MUST_USE gdbg_status *profile_restart(struct profile **profile);
// Starts timing a run, in place of the last.
void profile_listen(struct profile *profile, uint64_t run, struct listeners *listeners);
void profile_free(struct profile *profile);
