// An iterator: the root of a tree of cursors, as the store holds it.
#pragma once

#include "runtime/kernels/data/cursor.h"

// Where a seeded random op in one of the pipeline's functions has got to. Each iterator starts them afresh.
struct private_stream {
    const struct graph *function;
    resource_id slot; // -1 in the one entry of a function that has no such op
    struct object *position;
};

struct iterator {
    struct object object;
    struct cursor *root;       // NULL until it is initialised
    struct data_lineage *last; // of the element that it gave last
    uint64_t pulls;            // how often an element has been asked for
    uint64_t bytes_taken;      // into its buffers, ever
    VEC(struct private_stream) streams;
};
extern const struct object_type iterator_type;

// The iterator behind a handle, or NULL.
const struct iterator *iterator_peek(const struct store *store, resource_id id);
// The slot of the iterator that a node makes, unless that is anonymous.
MUST_USE gdbg_status *iterator_slot(struct store *store, const struct node *node, resource_id *out);

// What a kernel that takes an element keeps while a function runs.
struct errand {
    struct object object;
    uint64_t pull; // the iterator's count of them
    struct level top;
    struct data_lineage *call;    // that is under way
    VEC(gdbg_tensor *) arguments; // room for those of a request
};

// The kernel's errand, made if it has none, and its to change.
MUST_USE gdbg_status *errand_of_call(struct kernel_call *call, struct errand **out);
