// Finds, among the executions in a dump, the one that an op took as its input.
#pragma once

#include "src/diagnosis/trace/trace.h"

// Where and when an input is needed.
struct moment {
    size_t position; // among the dump's entries
    const struct dump_frame *frame;
};

// A zeroed one is empty.
struct dump_links {
    struct trace *trace;
    struct trace_value **values; // by entry; NULL for a redundant one
    struct node_links *nodes;    // by id
    int depth;
};

// Makes a value and a step for each entry. The steps have no inputs yet, and are not among the trace's.
MUST_USE gdbg_status *dump_links_init(struct dump_links *links, struct trace *trace);
void dump_links_free(struct dump_links *links);

bool node_is_recorded(const struct dump_links *links, const struct node *node);

// What the edge carried then: an execution that was recorded, or a guess. NULL if there is no telling.
MUST_USE gdbg_status *link_edge(struct dump_links *links, struct edge edge, struct moment moment,
                                struct trace_value **out);
// Sets the inputs of a step, and says which value its output is a copy of, if any.
MUST_USE gdbg_status *link_step(struct dump_links *links, struct trace_step *step, struct moment moment);
// Does nothing if `source` is NULL.
void link_copy(struct trace_value *copy, struct trace_value *source);
// Makes a value as bad as its step's inputs.
void guess_value(struct trace_value *value);
