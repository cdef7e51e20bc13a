// Does a run again with other results for some of its steps, and tells what becomes of all that outlasts it: its
// fetches, the variables, and what it puts into queues and tables. These move the driver, so they belong on a side
// trip.
#pragma once

#include "src/diagnosis/harm/hiding.h"
#include "src/replay/waypoint.h"

// One thing that outlasts a run.
struct legacy {
    enum legacy_kind { LEGACY_FETCH, LEGACY_VARIABLE, LEGACY_STORED } kind;
    struct edge name;
    gdbg_tensor *value;
    gdbg_tensor *before; // of a variable, when the run began; may be NULL
};

// A zeroed one is empty.
struct aftermath {
    VEC(struct legacy) legacies;
    uint64_t step_count;
    bool broke_off; // the run failed, or went on far longer than it had
};
void aftermath_free(struct aftermath *aftermath);

// The results that are replaced: one alternative of each hiding, and in the last only the elements before `end`.
struct replacements {
    const struct hiding *const *hidings;
    size_t count, alternative, end;
};

// `actual` is what the run gave with nothing replaced, or NULL to find that out. The driver is left astray.
MUST_USE gdbg_status *what_if(struct driver *driver, const struct waypoint *start, struct replacements replacements,
                              const struct aftermath *actual, struct aftermath *out);

// Where two aftermaths of one run differ. It borrows from them.
struct departure {
    bool found;
    const struct legacy *actual, *other; // NULL if the runs took different courses
    size_t index;                        // NO_INDEX if the shapes differ
};

// Floats count as equal if they are as near as roundings of size `epsilon` could leave them. With 0 they must be equal.
struct departure find_departure(const struct aftermath *actual, const struct aftermath *other, double epsilon);

// Whether the other run updates variables, and the actual one has left most of those as they were.
bool update_was_skipped(const struct aftermath *actual, const struct aftermath *other);
