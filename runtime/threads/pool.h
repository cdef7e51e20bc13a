// Threads that compute tiles. Tiles depend on the work alone, never on the number of threads, so any pool gives the
// same bits as none.
#pragma once

#include "base/arena.h"
#include "base/status.h"

struct thread_pool;

// `threads` counts the caller's own. 0 means one for each CPU that the process may use.
MUST_USE gdbg_status *thread_pool_new(int threads, struct thread_pool **out);
void thread_pool_free(struct thread_pool *pool);
DEFINE_AUTO(thread_pool, thread_pool_free)

// 1 for a NULL pool.
int thread_pool_size(const struct thread_pool *pool);

struct tile {
    size_t begin, end;
    int worker; // below thread_pool_size, and unique among the tiles in progress: an index into scratch space
};

typedef void tile_fn(void *context, struct tile tile);

// As parallel_for, which is quicker when there is one tile.
void parallel_for_tiles(struct thread_pool *pool, size_t count, size_t grain, tile_fn *work, void *context);

// Calls `work` on [0, grain), [grain, 2 * grain) and so on up to `count`, and waits. The caller does it all if `pool`
// is NULL or in use, so calls may nest. A tile should be worth some 10 microseconds or more.
static inline void parallel_for(struct thread_pool *pool, size_t count, size_t grain, tile_fn *work, void *context) {
    if (count && count <= grain)
        work(context, (struct tile){0, count, 0});
    else
        parallel_for_tiles(pool, count, grain, work, context);
}

// The same for work that may be thrown away: after Ctrl-C (base/interrupt.h) it skips the remaining tiles, and returns
// Cancelled. The tiles may look for Ctrl-C themselves. Never use it on the memory of an input or a variable.
MUST_USE gdbg_status *parallel_try(struct thread_pool *pool, size_t count, size_t grain, tile_fn *work, void *context);

// Scratch space for each worker, for the length of one parallel_for, whose tiles may use no other rooms.
// Memory that passes from core to core is slow, so the pool's own threads get the same addresses from op to op.
struct worker_rooms {
    char *first, *others;
    size_t step;
};

// `pool` may be NULL. The rooms start with a cache line, and last as long as `arena` and `pool`.
MUST_USE gdbg_status *worker_rooms_init(struct worker_rooms *rooms, struct thread_pool *pool, struct arena *arena,
                                        size_t size);
static inline void *worker_room(const struct worker_rooms *rooms, int worker) {
    return worker == 0 ? rooms->first : rooms->others + (size_t)(worker - 1) * rooms->step;
}

// The grain for items that each cost about `cost` simple operations on one element.
static inline size_t parallel_grain(size_t cost) { return MAX((size_t)32768 / MAX(cost, 1), 1); }
