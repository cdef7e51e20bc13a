// What an op that sums or multiplies many integers would give if nothing wrapped round: its own kernel, in float64.
#pragma once

#include "src/diagnosis/check/checkup.h"

// Whether an input holds terms or factors, and not positions or sizes.
bool holds_terms(const struct node *node, int input);

// `*out` is NULL if the op has no kernel for float64, or fails. All of the node's inputs must be given.
MUST_USE gdbg_status *exact_results(const struct checkup *checkup, const struct node *node, gdbg_tensor *const *inputs,
                                    gdbg_tensor **out);
