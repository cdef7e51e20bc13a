// Tiles that are given up for Ctrl-C.
#include "base/interrupt.h"
#include "runtime/threads/pool.h"

struct attempt {
    tile_fn *work;
    void *context;
    const atomic_bool *interrupt;
};

static void try_tile(void *context, struct tile tile) {
    const struct attempt *attempt = context;
    const atomic_bool *before = interrupt_heed(attempt->interrupt);
    if (!interrupt_is_pending()) attempt->work(attempt->context, tile);
    interrupt_heed(before);
}

gdbg_status *parallel_try(struct thread_pool *pool, size_t count, size_t grain, tile_fn *work, void *context) {
    parallel_for(pool, count, grain, try_tile, &(struct attempt){work, context, interrupt_heeded()});
    return interrupt_check();
}
