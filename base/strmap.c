#include "base/strmap.h"

#include "base/memory.h"

#include <xxhash.h>

struct strmap_entry {
    struct bytes key;
    uint64_t hash;
    void *value; // NULL in a free entry
};

// The entry that holds `key`, or the free one where it belongs. The table is never full.
static struct strmap_entry *probe(const struct strmap *map, struct bytes key, uint64_t hash) {
    for (size_t i = hash;; i++) {
        struct strmap_entry *entry = &map->entries[i & (map->capacity - 1)];
        if (!entry->value || (entry->hash == hash && bytes_equal(entry->key, key))) return entry;
    }
}

static gdbg_status *grow(struct strmap *map) {
    struct strmap grown = {.count = map->count, .capacity = MAX(16, 2 * map->capacity)};
    TRY(NEW(grown.entries, grown.capacity));
    for (size_t i = 0; i < map->capacity; i++) {
        const struct strmap_entry *entry = &map->entries[i];
        if (entry->value) *probe(&grown, entry->key, entry->hash) = *entry;
    }
    free(map->entries);
    *map = grown;
    return NULL;
}

void *strmap_get(const struct strmap *map, struct bytes key) {
    return map->count ? probe(map, key, XXH3_64bits(key.data, key.size))->value : NULL;
}

gdbg_status *strmap_put(struct strmap *map, struct bytes key, void *value) {
    if (4 * (map->count + 1) > 3 * map->capacity) TRY(grow(map));
    uint64_t hash = XXH3_64bits(key.data, key.size);
    struct strmap_entry *entry = probe(map, key, hash);
    map->count += !entry->value;
    *entry = (struct strmap_entry){key, hash, value};
    return NULL;
}

void strmap_clear(struct strmap *map) {
    memory_clear(map->entries, map->capacity * sizeof *map->entries);
    map->count = 0;
}

void strmap_free(struct strmap *map) {
    free(map->entries);
    *map = (struct strmap){0};
}
