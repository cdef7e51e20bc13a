// Finds the samples that a new one was computed from, across calls and loops.
#pragma once

#include "src/compare/record/samples.h"

// The call or loop whose function a node is running in. Zeroed if there is none, or no telling.
struct call_site {
    const struct node *node;
    int64_t iteration;
};

// Appends the tensors that one is computed from. `*handed_on` counts those, at the start, that it is likeliest to be a
// copy of.
MUST_USE gdbg_status *find_links(struct edge tensor, struct call_site caller, edge_list *out, size_t *handed_on);

// Sets a sample's inputs from the latest executions, and all that follows from them.
MUST_USE gdbg_status *link_sample(struct samples *samples, struct sample *sample, struct call_site caller);
