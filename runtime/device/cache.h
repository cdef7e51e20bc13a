// A device's memory, as a cache of the host's. Snapshots, `why` and queues hold tensors that no node is about to read,
// and a model that fits on a device must not fail for their sake. So when a device is full, the blocks that have gone
// longest unused move to the host.
#pragma once

#include "base/status.h"

#include <sys/queue.h>

struct device;

// `SCOPED(cache_visit) visit = cache_enter();` Every use of a block is within a visit, and a block stays where it is
// from that use until the visit ends. Visits nest. One thread has them at a time, for all devices, since a tensor may
// be on several.
struct cache_visit {
    bool unused;
};
struct cache_visit cache_enter(void);
void cache_visit_free(struct cache_visit *visit);

struct cache_block {
    struct device *device;
    size_t size;
    bool is_only_copy; // so its bytes must be saved before it goes
    char *address;     // NULL while it is not on the device
    void *saved;       // from the buffer pool, once an only copy has gone

    // Private to cache.c.
    uint64_t last_visit;
    TAILQ_ENTRY(cache_block) by_age;
};

// Gives an address to a block that has none. Its bytes are undefined.
MUST_USE gdbg_status *cache_admit(struct cache_block *block);
// The block's address, which then holds for the visit, or NULL.
char *cache_use(struct cache_block *block);
// Frees what the block has on the device and on the host.
void cache_drop(struct cache_block *block);
// Copies the block to a buffer from the pool, or hands over the one that it has moved to.
MUST_USE gdbg_status *cache_copy_out(struct cache_block *block, void **out);

// Frees `size` bytes of the device, or as many as it can. Returns how many.
size_t cache_make_room(struct device *device, size_t size);
