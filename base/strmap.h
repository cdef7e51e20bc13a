// A hash table from byte strings to pointers. A zeroed one is empty. Keys are borrowed and must outlive it.
#pragma once

#include "base/bytes.h"
#include "base/status.h"

struct strmap {
    struct strmap_entry *entries;
    size_t count, capacity;
};

// The value stored under `key`, or NULL.
void *strmap_get(const struct strmap *map, struct bytes key);

// Stores `value`, which must not be NULL, in place of any earlier one.
MUST_USE gdbg_status *strmap_put(struct strmap *map, struct bytes key, void *value);

// Empties it but keeps its room, so that putting back what it has held cannot fail.
void strmap_clear(struct strmap *map);
void strmap_free(struct strmap *map);
