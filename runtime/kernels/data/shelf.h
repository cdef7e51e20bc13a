// An array of objects whose copies share all that they have in common. A copy costs one reference, and a change the
// logarithm of the size, which is what keeps a snapshot of a shuffle buffer or a cache cheap.
#pragma once

#include "runtime/tensor/object.h"

// A zeroed one has NULL at every index.
struct shelf {
    struct object *root;
    int height;
};

static inline struct shelf shelf_share(struct shelf shelf) {
    object_retain(shelf.root);
    return shelf;
}
// Leaves it empty.
void shelf_free(struct shelf *shelf);

// Borrowed.
void *shelf_at(const struct shelf *shelf, uint64_t index);
// The place of an index, which owns a reference to what is in it, and is the caller's to change.
MUST_USE gdbg_status *shelf_place(struct shelf *shelf, uint64_t index, struct object ***out);
// Retains `object`, which may be NULL.
MUST_USE gdbg_status *shelf_put(struct shelf *shelf, uint64_t index, void *object);
