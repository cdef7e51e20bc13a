// Finds few nodes to keep wide, with a number of trials that does not grow with the model.
//
// It starts from the nodes that fail on their own, and takes in ever more of what they are computed from until a trial
// passes. Then it drops what it can. Nodes that play one part in several layers are tried together first, and single
// nodes as long as trials are cheap.
#pragma once

#include "src/precision/trials.h"

// Sets the precision's judgements, and what it keeps.
MUST_USE gdbg_status *search_for_kept_nodes(struct trials *trials);
