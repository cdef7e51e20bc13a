#include "runtime/device/cache.h"

#include "base/buffer_pool.h"
#include "base/memory.h"
#include "runtime/device/device.h"

#include <assert.h>
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int depth; // of this thread's visits
static uint64_t visit_number;
static TAILQ_HEAD(, cache_block) present = TAILQ_HEAD_INITIALIZER(present); // the longest unused first

struct cache_visit cache_enter(void) {
    if (depth++ == 0) {
        pthread_mutex_lock(&lock);
        visit_number++;
    }
    return (struct cache_visit){0};
}

void cache_visit_free(struct cache_visit *visit) {
    (void)visit;
    if (--depth == 0) pthread_mutex_unlock(&lock);
}

static void make_newest(struct cache_block *block) {
    assert(depth);
    block->last_visit = visit_number;
    TAILQ_INSERT_TAIL(&present, block, by_age);
}

gdbg_status *cache_admit(struct cache_block *block) {
    void *address = NULL;
    TRY(device_allocate(block->device, block->size, &address));
    block->address = address;
    make_newest(block);
    return NULL;
}

char *cache_use(struct cache_block *block) {
    if (!block->address) return NULL;
    TAILQ_REMOVE(&present, block, by_age);
    make_newest(block);
    return block->address;
}

static void leave_device(struct cache_block *block) {
    assert(depth);
    TAILQ_REMOVE(&present, block, by_age);
    device_release(block->device, STEAL(block->address), block->size);
}

void cache_drop(struct cache_block *block) {
    if (block->address) leave_device(block);
    if (block->saved) buffer_release(STEAL(block->saved), block->size);
}

gdbg_status *cache_copy_out(struct cache_block *block, void **out) {
    void *bytes = block->saved ? STEAL(block->saved) : buffer_acquire(block->size);
    TRY(ALLOCATED(bytes));
    gdbg_status *status = block->address ? device_download(block->device, bytes, block->address, block->size) : NULL;
    if (status)
        buffer_release(bytes, block->size);
    else
        *out = bytes;
    return status;
}

// A block that cannot be saved stays. If that is for a fault on the device, the next wait reports it.
size_t cache_make_room(struct device *device, size_t size) {
    SCOPED(cache_visit) visit = cache_enter();
    size_t freed = 0;
    struct cache_block *next = TAILQ_FIRST(&present);
    while (next && next->last_visit < visit_number && freed < size) {
        struct cache_block *block = next;
        next = TAILQ_NEXT(block, by_age);
        if (block->device != device) continue;
        if (block->is_only_copy && !status_ok(cache_copy_out(block, &block->saved))) break;
        leave_device(block);
        freed += block->size;
    }
    return freed;
}
