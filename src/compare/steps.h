// The steps of comparison_make and comparison_explain.
#pragma once

#include "src/compare/comparison.h"

// Fills `pairs` and `lone` afresh from the pairing.
MUST_USE gdbg_status *list_pairs(struct comparison *comparison);
MUST_USE gdbg_status *judge_coverage(struct comparison *comparison, const struct ending endings[2]);

// unpaired.c

static inline bool sample_is_compared(const struct sample *sample) {
    return sample->pair && pair_is_compared(sample->pair);
}

// The samples of each side, in order, that lead to the pair's from the nearest that were compared.
MUST_USE gdbg_status *find_unpaired_before(const struct comparison *comparison, const struct pair *pair,
                                           sample_list out[2]);
// Sets the `origin` of the pairs that add error.
MUST_USE gdbg_status *blame_unpaired(struct comparison *comparison);

// trials.c

// Runs B with A's value in the place of one pair's, and sets the pair's `cures`. With `mends`, says whether anything
// computed after it then agrees with A, be it only a tensor among `apart`. Without, sets each differing pair's `error`
// to what is left of it.
MUST_USE gdbg_status *try_patch(struct comparison *comparison, struct driver *b, struct pair *patch, bool *mends);
// Runs B with A's value in the place of every tensor, so that each node shows what it alone does.
MUST_USE gdbg_status *isolate_nodes(struct comparison *comparison, struct driver *b);
// Does the run once more as it was, for the state that it leaves.
MUST_USE gdbg_status *undo_trials(struct driver *driver);
// Puts `value` in a run in the place of `*output`, if that is of floats of the same shape, whose dtype can hold it.
MUST_USE gdbg_status *replace_output(gdbg_tensor **output, gdbg_tensor *value, bool *replaced);

// After isolation.
MUST_USE gdbg_status *find_drift(struct comparison *comparison);
MUST_USE gdbg_status *find_roles(struct comparison *comparison);
// Does nothing unless just one side is quantised. It leaves A as it was.
MUST_USE gdbg_status *rank_quantisation(struct comparison *comparison, struct driver *const drivers[2]);
