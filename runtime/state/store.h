// All mutable state: variables, queues, tables, readers, random counters. Each is an object in a numbered slot, and is
// copied before a change if a snapshot shares it, so a snapshot costs one reference a slot.
//
// A session has one store. Each run has another for what ends with it (TensorArrays, stacks), whose ids are negative.
#pragma once

#include "runtime/tensor/object.h"

typedef int64_t resource_id;

struct store;

enum store_scope { STORE_SESSION, STORE_RUN };

MUST_USE gdbg_status *store_new(enum store_scope scope, struct store **out);
MUST_USE gdbg_status *store_copy(const struct store *store, struct store **out);
void store_free(struct store *store);
DEFINE_AUTO(store, store_free)

// The slot called `key`, made empty if it is new; with an empty key, always a new one. Its id lasts as long as the
// store, across restores. `owner` is the node to name in messages.
struct node;
MUST_USE gdbg_status *store_slot(struct store *store, struct bytes key, const struct node *owner, resource_id *out);

// The slot for a node's resource: the one that its `container` and `shared_name` name among resources of `kind`
// ("queue"), else one of its own. A node in a function has one slot for all calls.
MUST_USE gdbg_status *store_slot_of_node(struct store *store, const struct node *node, const char *kind,
                                         resource_id *out);

size_t store_slot_count(const struct store *store);
resource_id store_id_at(const struct store *store, size_t index);
bool store_has_slot(const struct store *store, resource_id id);
const struct node *store_owner(const struct store *store, resource_id id); // NULL if there is no such slot

// The object in a slot, or NULL if it is empty or no slot.
const struct object *store_peek(const struct store *store, resource_id id);

// The same, but NotFound for an empty slot and InvalidArgument for another type. `out` is the address of a pointer to
// the type's struct. An edited object is the caller's to change until the next snapshot.
MUST_USE gdbg_status *store_read(const struct store *store, resource_id id, const struct object_type *type, void *out);
MUST_USE gdbg_status *store_edit(struct store *store, resource_id id, const struct object_type *type, void *out);
// As store_edit, but an empty slot gets a zeroed object.
MUST_USE gdbg_status *store_edit_or_new(struct store *store, resource_id id, const struct object_type *type, void *out);

// Replaces what an existing slot holds with a reference that the caller gives up, or with NULL.
void store_put(struct store *store, resource_id id, struct object *object);

// Counts edits and puts: while it stands still, nothing has changed.
uint64_t store_version(const struct store *store);

struct store_snapshot;
MUST_USE gdbg_status *store_snapshot(const struct store *store, struct store_snapshot **out);
void store_restore(struct store *store, const struct store_snapshot *snapshot);
// What a slot held. It is the very object that the store holds if the slot has not been edited since.
const struct object *store_snapshot_peek(const struct store_snapshot *snapshot, size_t index);
// The memory that holding it takes if `earlier`, which may be NULL, is held too.
uint64_t store_snapshot_weight(const struct store_snapshot *snapshot, const struct store_snapshot *earlier);
void store_snapshot_free(struct store_snapshot *snapshot);
DEFINE_AUTO(store_snapshot, store_snapshot_free)
