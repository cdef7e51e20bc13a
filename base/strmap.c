#include "base/strmap.h"

#include "base/memory.h"

#include <xxhash.h>

// One allocation has the entries, in the order in which they came, and then `capacity` slots that say where they are.
// Lookups stray only among the slots, which are small enough to stay in a cache.
struct strmap_entry {
    struct bytes key;
    void *value;
    uint32_t hash;
};

struct strmap_slot {
    uint32_t hash;
    uint32_t number; // of the entry, from 1; 0 in a free slot
};

static size_t most_entries(size_t capacity) { return capacity / 4 * 3; }

static struct strmap_slot *slots_of(const struct strmap *map) {
    return (struct strmap_slot *)(map->entries + most_entries(map->capacity));
}

static uint32_t hash_of(struct bytes key) { return (uint32_t)XXH3_64bits(key.data, key.size); }

// The slot that has `key`, or the free one where it belongs. The table is never full.
static struct strmap_slot *probe(const struct strmap *map, struct bytes key, uint32_t hash) {
    for (size_t i = hash;; i++) {
        struct strmap_slot *slot = &slots_of(map)[i & (map->capacity - 1)];
        if (!slot->number || (slot->hash == hash && bytes_equal(map->entries[slot->number - 1].key, key))) return slot;
    }
}

static gdbg_status *grow(struct strmap *map) {
    if (map->capacity > UINT32_MAX / 2) return status_no_memory();
    size_t capacity = MAX(16, 2 * map->capacity), slots_size = capacity * sizeof(struct strmap_slot);
    struct strmap_entry *entries =
        memory_resize(map->entries, 1, most_entries(capacity) * sizeof *entries + slots_size);
    TRY(ALLOCATED(entries));
    *map = (struct strmap){entries, map->count, capacity};
    memory_clear(slots_of(map), slots_size);
    for (uint32_t i = 0; i < map->count; i++)
        *probe(map, entries[i].key, entries[i].hash) = (struct strmap_slot){entries[i].hash, i + 1};
    return NULL;
}

void *strmap_get(const struct strmap *map, struct bytes key) {
    uint32_t number = map->count ? probe(map, key, hash_of(key))->number : 0;
    return number ? map->entries[number - 1].value : NULL;
}

gdbg_status *strmap_put(struct strmap *map, struct bytes key, void *value) {
    if (map->count == most_entries(map->capacity)) TRY(grow(map));
    uint32_t hash = hash_of(key);
    struct strmap_slot *slot = probe(map, key, hash);
    if (!slot->number) *slot = (struct strmap_slot){hash, (uint32_t)++map->count};
    map->entries[slot->number - 1] = (struct strmap_entry){key, value, hash};
    return NULL;
}

void strmap_clear(struct strmap *map) {
    if (map->count) memory_clear(slots_of(map), map->capacity * sizeof(struct strmap_slot));
    map->count = 0;
}

void strmap_free(struct strmap *map) {
    free(map->entries);
    *map = (struct strmap){0};
}
