// The rules that turn a checkup into findings. Their thresholds are in docs/check.md.
#pragma once

#include "src/diagnosis/check/checkup.h"

#define REMEDY_OF_CONSEQUENCE "Mend what is found above, from which this may follow."

// Those called `find_` judge a finished checkup. The others are the checkup's to call as it goes.

// activations.c: dead_units and saturated.
bool is_rectifier(const struct network *network, tensor_id id);
void measure_flatness(struct checkup *checkup, tensor_id id, const gdbg_tensor *tensor);
MUST_USE gdbg_status *find_dead_units(struct checkup *checkup);
MUST_USE gdbg_status *find_saturation(struct checkup *checkup);

// growth.c: exploding.
enum { EXPLODED = 1000 }; // the least that a value must come to
enum { FADED = 1000000 }; // how many times smaller a gradient must become in a loop
// Takes in the sizes of a loop that has ended, and empties them.
void judge_passes(struct pass_sizes *passes, uint64_t run);
MUST_USE gdbg_status *note_swelling(struct checkup *checkup);
MUST_USE gdbg_status *find_explosion(struct checkup *checkup);

// gradient_sizes.c: exploding and vanishing_gradient.
MUST_USE gdbg_status *find_uneven_gradients(struct checkup *checkup);

// blocked.c: no_gradient, no_update and frozen.
MUST_USE gdbg_status *find_blocked_gradients(struct checkup *checkup);
// After all the rules whose findings could explain them.
MUST_USE gdbg_status *find_idle_variables(struct checkup *checkup);

// loop_faults.c: what a recorder saw. Before the rules of blocked.c.
MUST_USE gdbg_status *find_loop_faults(struct checkup *checkup);

// constant.c: constant_output.
MUST_USE gdbg_status *find_constant_output(struct checkup *checkup);

// scale.c: unscaled_input.
MUST_USE gdbg_status *find_unscaled_input(struct checkup *checkup);

// logits.c: double_softmax.
bool takes_logits(const struct node *node);
MUST_USE gdbg_status *judge_logits(struct checkup *checkup, const struct node *node, const gdbg_tensor *logits);
MUST_USE gdbg_status *find_double_sigmoid(struct checkup *checkup);

// broadcast.c: accidental_broadcast.
bool may_cross_rows(const struct node *node);
MUST_USE gdbg_status *note_crossing(struct checkup *checkup, const struct node *node, gdbg_tensor *const inputs[2]);
MUST_USE gdbg_status *find_accidental_broadcasts(struct checkup *checkup);

// integers.c: integer_overflow.
bool may_wrap_round(const struct network *network, tensor_id id);
MUST_USE gdbg_status *judge_integers(struct checkup *checkup, const struct node *node,
                                     gdbg_tensor *const inputs[SEEN_INPUTS]);
