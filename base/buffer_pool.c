#include "base/buffer_pool.h"

#include "base/capacity.h"
#include "base/memory.h"
#include "base/memory_limit.h"

#include <pthread.h>

enum { CLASSES_PER_DOUBLING = 8, CLASS_COUNT = 64 * CLASSES_PER_DOUBLING, ALIGNMENT = 64 };

#ifdef __SANITIZE_ADDRESS__
#define MOST_IDLE_BYTES ((size_t)0) // reuse would hide overruns and stale pointers
#else
#define MOST_IDLE_BYTES ((size_t)512 << 20)
#endif

struct idle_buffer {
    struct idle_buffer *next;
};

static struct {
    pthread_mutex_t lock;
    struct idle_buffer *idle[CLASS_COUNT]; // the latest released first: it is the likeliest to be in cache
    size_t idle_bytes;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

// Rounds `size` up to its class, wasting at most an eighth, and returns the class.
static size_t size_class(size_t *size) {
    size_t below = MAX(*size, ALIGNMENT) - 1;
    size_t shift = 60 - (size_t)__builtin_clzll(below);
    size_t steps = (below >> shift) + 1;
    if (MOST_IDLE_BYTES) *size = steps << shift;
    return shift * CLASSES_PER_DOUBLING + steps - CLASSES_PER_DOUBLING;
}

// Even where there is no limit: Linux may grant more than exists, and kill whoever touches it.
static bool exceeds_memory(size_t size) { return !memory_limit_admits(size) || size > capacity_memory(); }

void *buffer_acquire(size_t size) {
    if (size > (size_t)1 << 30 && exceeds_memory(size)) return NULL;
    size_t bin = size_class(&size);
    pthread_mutex_lock(&pool.lock);
    struct idle_buffer *buffer = pool.idle[bin];
    if (buffer) {
        pool.idle[bin] = buffer->next;
        pool.idle_bytes -= size;
    }
    pthread_mutex_unlock(&pool.lock);
    if (!buffer) buffer = memory_aligned(ALIGNMENT, size);
    if (buffer) return buffer;
    memory_take_failure(); // the second try is the one that counts
    buffer_pool_trim();
    return memory_aligned(ALIGNMENT, size);
}

void buffer_release(void *buffer, size_t size) {
    size_t bin = size_class(&size);
    pthread_mutex_lock(&pool.lock);
    bool kept = pool.idle_bytes + size <= MOST_IDLE_BYTES;
    if (kept) {
        struct idle_buffer *idle = buffer;
        idle->next = pool.idle[bin];
        pool.idle[bin] = idle;
        pool.idle_bytes += size;
    }
    pthread_mutex_unlock(&pool.lock);
    if (!kept) free(buffer);
}

void buffer_pool_lock(void) { pthread_mutex_lock(&pool.lock); }

void buffer_pool_unlock(void) { pthread_mutex_unlock(&pool.lock); }

void buffer_pool_trim(void) {
    pthread_mutex_lock(&pool.lock);
    for (size_t bin = 0; bin < CLASS_COUNT; bin++) {
        while (pool.idle[bin]) {
            struct idle_buffer *buffer = pool.idle[bin];
            pool.idle[bin] = buffer->next;
            free(buffer);
        }
    }
    pool.idle_bytes = 0;
    pthread_mutex_unlock(&pool.lock);
}
