// Frees are not tracked. Allocations use up the room that there was when the heap was last measured, and only when
// that is gone is it measured again: far from the limit, almost never.
#include "base/memory_limit.h"

#include "base/capacity.h"

#include <malloc.h>
#include <stdatomic.h>

enum {
    SHARE = 256 << 10, // of the room, that a thread takes at a time
    GRACE = 4 << 20,   // after a refusal, so that the error can be shown and the run undone
};

static int64_t limit; // 0 for none
static void (*reclaim_memory)(void);
static _Atomic int64_t room;
static atomic_bool refused;
static _Thread_local size_t own_room;

// A sanitizer has a heap of its own, and defines this.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__attribute__((weak, visibility("default"))) size_t __sanitizer_get_current_allocated_bytes(void);

static int64_t measure_room(void) {
    if (__sanitizer_get_current_allocated_bytes) return limit - (int64_t)__sanitizer_get_current_allocated_bytes();
    struct mallinfo2 heap = mallinfo2();
    return limit - (int64_t)(heap.uordblks + heap.hblkhd);
}

static bool take_room(int64_t size) {
    if (atomic_fetch_sub(&room, size) >= size) return true;
    int64_t found = measure_room();
    if (found < size && reclaim_memory) {
        reclaim_memory();
        found = measure_room();
    }
    room = found >= size ? found - size : MAX(found, GRACE);
    return found >= size;
}

bool memory_limit_admits(size_t size) {
    if (!limit) return true;
    if (size <= own_room) {
        own_room -= size;
        return true;
    }
    if (size > (uint64_t)limit || !take_room((int64_t)MAX(size, SHARE))) {
        refused = true;
        return false;
    }
    if (size < SHARE) own_room = SHARE - size;
    return true;
}

void memory_limit_set(uint64_t bytes, void (*reclaim)(void)) {
    limit = (int64_t)MIN(bytes, INT64_MAX / 2);
    reclaim_memory = reclaim;
    room = 0;
    own_room = 0;
}

uint64_t memory_limit_take_refusal(void) { return atomic_exchange(&refused, false) ? (uint64_t)limit : 0; }

uint64_t memory_limit_default(void) { return capacity_memory() / 10 * 9; }

uint64_t memory_limit_room(void) {
    if (!limit) return memory_limit_default();
    int64_t found = measure_room();
    return (uint64_t)MAX(found, 0);
}
