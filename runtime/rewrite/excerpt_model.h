// An excerpt as a model of its own, in the dialect that it came from.
#pragma once

#include "runtime/rewrite/excerpt.h"

// It is for exporting, not for running, and the excerpt must outlive it.
struct excerpt_model {
    struct model *model;
    struct node **nodes; // for each piece; NULL if no run needs it
};
void excerpt_model_free(struct excerpt_model *made);

// Nodes keep their names, where those are free, and their source lines. An input is declared with the shape that it is
// fed in every run; with `leaves_sizes_open`, only with its rank.
MUST_USE gdbg_status *excerpt_make_model(const struct excerpt *excerpt, bool leaves_sizes_open,
                                         struct excerpt_model *out);

static inline struct edge excerpt_edge(const struct excerpt_model *made, struct piece_link link) {
    return (struct edge){made->nodes[link.piece], link.slot};
}
