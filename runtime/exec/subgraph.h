// The stages between a graph and its program: pruning, finding v1 loops, and ordering.
#pragma once

#include "runtime/exec/program.h"

enum loop_role { ROLE_NONE, ROLE_ENTER, ROLE_EXIT, ROLE_NEXT_ITERATION };

// A needed node, or the feeds that stand in for some of a node's outputs.
struct item {
    struct step step;
    enum loop_role role;
    int *sources; // the items that it takes inputs from, then those of its control inputs
    int source_count;
    int loop;       // the one that it runs in; an Enter runs outside the loop that it enters. 0 is none.
    int inner_loop; // the one that an Enter enters
};

struct loop {
    int parent;
    const struct node *enter;
};

struct subgraph {
    struct arena arena;
    const struct graph *graph;
    const struct run_request *request;
    VEC(struct item) items;
    int *fetch_items; // for each fetch
    int *feed_items;  // for each feed; -1 if it is not needed
    VEC(struct loop) loops;
};

// An item's index, or one end of a loop.
struct position {
    enum { AT_ITEM, AT_LOOP_BEGIN, AT_LOOP_END } kind;
    int index;
};
typedef VEC(struct position) position_list;

// Fills `items` with what the request needs. Only `node` and `fed` of their steps are set.
MUST_USE gdbg_status *subgraph_prune(struct subgraph *subgraph);
// Fills `loops`, and each item's place in them.
MUST_USE gdbg_status *subgraph_find_loops(struct subgraph *subgraph);
// Once the steps are bound, spares branches the outputs that nothing uses, where TensorFlow does.
MUST_USE gdbg_status *subgraph_drop_unused_outputs(struct subgraph *subgraph, struct plan *plan);
// The canonical order, once the steps are bound.
MUST_USE gdbg_status *subgraph_order(struct subgraph *subgraph, position_list *out);

void subgraph_free(struct subgraph *subgraph);
