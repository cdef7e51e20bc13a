// Snapshots within one run, so that going back in a long loop replays only a little.
#pragma once

#include "runtime/exec/session.h"

struct run_moment {
    struct run *run; // a copy
    struct session_snapshot *snapshot;
    uint64_t bytes; // that it holds and the one before does not
};

// A zeroed set is empty.
struct moments {
    uint64_t run;                 // that they are all of
    VEC(struct run_moment) items; // in the order of their positions
    uint64_t bytes;
};
void moments_free(struct moments *moments);

// Keeps the run as it stands, in place of any moments of another run. Others are dropped, those far from it first,
// until all fit the budget. `*weight` is what this one added.
MUST_USE gdbg_status *moments_add(struct moments *moments, const struct session *session, uint64_t number,
                                  const struct run *run, uint64_t budget, uint64_t *weight);

// The last of that run that is at `position` or before it, or NULL.
const struct run_moment *moments_find(const struct moments *moments, uint64_t run, uint64_t position);

// Drops those that come after that position of that run, in it or in a later one.
void moments_forget_after(struct moments *moments, uint64_t run, uint64_t position);
