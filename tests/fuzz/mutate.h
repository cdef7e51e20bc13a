// Seeded, unkind changes to tensors and to a model's attributes.
#pragma once

#include "runtime/graph/model.h"

enum { MOST_MUTATED_ELEMENTS = 4096 };

struct dice {
    uint64_t state;
};
// From 0 to `count` - 1.
size_t dice_roll(struct dice *dice, size_t count);

// A tensor of the same dtype, with another shape or some extreme elements. NULL if that would be too large.
gdbg_tensor *mutate_tensor(struct dice *dice, const gdbg_tensor *tensor);

// One change for all of a run's constants, so that they still agree with each other: dimensions (and integers, which
// may be dimensions) of two sizes get others, or all that are not lists of integers gain or lose an axis.
// The first tensor that has any axes decides what it is. A zeroed one has not been decided.
struct warp {
    enum { WARP_OPEN, WARP_SIZES, WARP_MORE_AXES, WARP_FEWER_AXES, WARP_NO_AXES } kind;
    int64_t from[2], to[2];
};
gdbg_tensor *warp_tensor(struct dice *dice, struct warp *warp, const gdbg_tensor *tensor); // NULL as above

// These come before model_link.

// Gives about one node in `rarity` a new value for one of its op's attributes.
void mutate_attributes(struct dice *dice, struct model *model, size_t rarity);
// Puts another dtype in place of one that the model uses, everywhere, so that its nodes still agree with each other.
void mutate_dtypes(struct dice *dice, struct model *model);
