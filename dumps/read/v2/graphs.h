// The graphs of a Debugger V2 dump, as its records tell them, and the model that is made of them. The outermost graph
// and the eager ops become the main graph, and each other graph a function.
#pragma once

#include "dumps/read/v2/events.h"
#include "dumps/read/v2/stacks.h"

struct recorded_op {
    const char *name, *type;
    const char *device; // may be NULL
    struct recorded_graph *graph;
    const struct source_stack *stack;
    const char **inputs;
    size_t input_count;
    size_t output_count;               // at least
    struct recorded_graph *callees[2]; // of a call, an If or a While, where they can be told
    const struct node *node;           // once the model is built
};

static inline bool recorded_op_is_if(const struct recorded_op *op) {
    return strcmp(op->type, "If") == 0 || strcmp(op->type, "StatelessIf") == 0;
}
static inline bool recorded_op_is_while(const struct recorded_op *op) {
    return strcmp(op->type, "While") == 0 || strcmp(op->type, "StatelessWhile") == 0;
}

struct recorded_graph {
    const char *name;             // NULL for the main graph
    struct recorded_graph *outer; // the graph that was being traced when this one was
    VEC(struct recorded_op *) ops;
    struct strmap by_name;
    VEC(struct recorded_graph *) inner; // those traced within it, in order
    struct recorded_op *caller;         // an op of another graph that runs it, or NULL
    size_t arg_count;                   // as calls from Python give them, or 0
    size_t result_count;                // at least
    size_t id;                          // its place in `list`
};

struct graphs {
    struct stacks stacks;
    struct arena arena;
    VEC(struct recorded_graph *) list; // the main graph first
    struct strmap by_id;
    struct strmap name_counts; // how often a name has been asked for
};

MUST_USE gdbg_status *graphs_init(struct graphs *self, struct dump *dump);
void graphs_free(struct graphs *self);

// Takes the events that make graphs and their ops, and passes over others.
MUST_USE gdbg_status *graphs_add_event(struct graphs *self, const struct debug_event *event);

// These add what is not there yet: a graph without a name, or an op of type UNRECORDED_OP.
MUST_USE gdbg_status *graphs_find(struct graphs *self, struct bytes id, struct recorded_graph **out);
MUST_USE gdbg_status *graphs_find_op(struct graphs *self, struct recorded_graph *graph, struct bytes name,
                                     struct recorded_op **out);

// Adds an op to the main graph, and names it as TensorFlow would have: "Sum", then "Sum_1".
MUST_USE gdbg_status *graphs_add_eager_op(struct graphs *self, struct bytes name, struct bytes type,
                                          struct recorded_op **out);

// Fills the dump's model, which must have no nodes, and gives each op its node.
MUST_USE gdbg_status *graphs_build_model(struct graphs *self);
