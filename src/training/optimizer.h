// The optimizer's own arithmetic, which mixed-precision training leaves in the type of the variables.
#pragma once

#include "src/training/training.h"

// Sets `is_optimizer`, by node id, for the nodes that lead to an update of a weight or a slot but to no gradient.
MUST_USE gdbg_status *optimizer_find_nodes(const struct training *training, bool *is_optimizer);
