// Does a run again with other results for some of its steps, and tells what becomes of all that outlasts it: its
// fetches, the variables, and what it puts into queues and tables. These move the driver, so they belong on a side
// trip.
#pragma once

#include "src/diagnosis/harm/hiding.h"
#include "src/replay/waypoint.h"

// One thing that outlasts a run.
struct run_effect {
    enum run_effect_kind { RUN_EFFECT_FETCH, RUN_EFFECT_VARIABLE, RUN_EFFECT_STORED } kind;
    struct edge name;
    gdbg_tensor *value;
    gdbg_tensor *before; // of a variable, when the run began; may be NULL
};

// A zeroed one is empty.
struct run_effects {
    VEC(struct run_effect) items;
    uint64_t step_count;
    bool broke_off; // the run failed, or went on far longer than it had
};
void run_effects_free(struct run_effects *effects);

// The results that are replaced: one alternative of each hiding, and in the last only the elements before `end`.
struct replacements {
    const struct hiding *const *hidings;
    size_t count, alternative, end;
};

// `actual` is what the run gave with nothing replaced, or NULL to find that out. The driver then needs a rewind.
MUST_USE gdbg_status *what_if(struct driver *driver, const struct waypoint *start, struct replacements replacements,
                              const struct run_effects *actual, struct run_effects *out);

// Where the effects of two tries of one run differ. It borrows from them.
struct effect_difference {
    bool found;
    const struct run_effect *actual, *other; // NULL if the runs took different courses
    size_t index;                            // NO_INDEX if the shapes differ
};

// Floats count as equal if they are as near as roundings of size `epsilon` could leave them. With 0 they must be equal.
struct effect_difference find_effect_difference(const struct run_effects *actual, const struct run_effects *other,
                                                double epsilon);

// Whether the other run updates variables, and the actual one has left most of those as they were.
bool update_was_skipped(const struct run_effects *actual, const struct run_effects *other);
