#include "runtime/threads/pool.h"

#include "base/capacity.h"
#include "base/memory.h"
#include "runtime/threads/float_faults.h"
#include "runtime/threads/float_mode.h"
#include "runtime/threads/thread.h"

#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>

// A worker looks for the next job this many times before it sleeps: waking one takes longer than many kernels do.
enum { SPINS_BEFORE_SLEEP = 4096, SPINS_PER_YIELD = 64, MOST_THREADS = 1024 };

enum { CACHE_LINE = 64, LEAST_ROOM = 4 * CACHE_LINE, KEPT_ROOM = 1 << 20 };

struct posted_job {
    tile_fn *work;
    void *context;
    size_t count, grain;
    uint64_t float_mode;
    atomic_bool has_float_faults; // on another thread than the caller's
};

// Each worker starts on its own share of the tiles, and so tends to find in its cache what it wrote for the last op.
// The others take from the end of that share, which leaves both with runs of neighbours.
struct worker {
    alignas(CACHE_LINE) atomic_ptrdiff_t left; // tiles of its share that nobody has claimed; may go below 0
    size_t first;                              // of those
    atomic_size_t end;
    struct thread_pool *pool;
    pthread_t thread;
    int index;
};

struct thread_pool {
    int size, started;      // workers start with the first job, so that small models never pay for them
    struct worker *workers; // the first is the caller
    atomic_bool in_use, stopping;
    _Atomic(struct posted_job *) job; // NULL once its tiles are all taken
    atomic_uint generation;           // counts jobs
    atomic_int helping, sleeping;
    _Atomic(char *) rooms; // for all workers but the first; NULL until they are needed
    pthread_mutex_t lock;
    pthread_cond_t wake;
};

static void spin(int turn) {
    if (turn % SPINS_PER_YIELD == SPINS_PER_YIELD - 1) sched_yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
}

static void share_tiles(struct thread_pool *pool, const struct posted_job *job) {
    size_t tiles = CEIL_DIV(job->count, job->grain), shares = (size_t)pool->size, first = 0;
    for (size_t i = 0; i < shares; i++) {
        size_t count = tiles / shares + (i < tiles % shares);
        pool->workers[i].first = first;
        first += count;
        atomic_store_explicit(&pool->workers[i].end, first, memory_order_relaxed);
        atomic_store_explicit(&pool->workers[i].left, (ptrdiff_t)count, memory_order_relaxed);
    }
}

static bool claim_tile(struct worker *owner) {
    return atomic_load_explicit(&owner->left, memory_order_relaxed) > 0 &&
           atomic_fetch_sub_explicit(&owner->left, 1, memory_order_relaxed) > 0;
}

static void take_tiles(struct thread_pool *pool, const struct posted_job *job, int worker) {
    for (int i = 0; i < pool->size; i++) {
        struct worker *owner = &pool->workers[(worker + i) % pool->size];
        while (claim_tile(owner)) {
            size_t tile = i == 0 ? owner->first++ : atomic_fetch_sub_explicit(&owner->end, 1, memory_order_relaxed) - 1;
            job->work(job->context, (struct tile){tile * job->grain, MIN((tile + 1) * job->grain, job->count), worker});
        }
    }
}

static void await_generation_after(struct thread_pool *pool, unsigned seen) {
    for (int turn = 0; turn < SPINS_BEFORE_SLEEP; turn++) {
        if (atomic_load_explicit(&pool->generation, memory_order_relaxed) != seen) return;
        spin(turn);
    }
    pthread_mutex_lock(&pool->lock);
    pool->sleeping++;
    while (pool->generation == seen) pthread_cond_wait(&pool->wake, &pool->lock);
    pool->sleeping--;
    pthread_mutex_unlock(&pool->lock);
}

static void announce(struct thread_pool *pool) {
    pool->generation++;
    if (!pool->sleeping) return;
    pthread_mutex_lock(&pool->lock);
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->lock);
}

static void *worker_main(void *argument) {
    struct worker *worker = argument;
    struct thread_pool *pool = worker->pool;
    for (;;) {
        unsigned seen = pool->generation;
        if (pool->stopping) return NULL;
        pool->helping++; // before the job is read, so that its owner waits for us
        struct posted_job *job = pool->job;
        if (job) {
            float_mode_set(job->float_mode);
            float_faults_take(); // the mode may come with the caller's
            take_tiles(pool, job, worker->index);
            if (float_faults_take()) job->has_float_faults = true;
        }
        pool->helping--;
        await_generation_after(pool, seen);
    }
}

// A worker that cannot start is done without: the results are the same.
static void start_workers(struct thread_pool *pool) {
    for (; pool->started < pool->size - 1; pool->started++) {
        struct worker *worker = &pool->workers[pool->started + 1];
        if (!status_ok(thread_start(&worker->thread, "gdbg-compute", worker_main, worker))) return;
    }
}

void parallel_for_tiles(struct thread_pool *pool, size_t count, size_t grain, tile_fn *work, void *context) {
    grain = MAX(grain, 1);
    if (count <= grain || thread_pool_size(pool) == 1 || atomic_exchange(&pool->in_use, true)) {
        for (size_t begin = 0; begin < count; begin += grain)
            work(context, (struct tile){begin, MIN(begin + grain, count), 0});
        return;
    }
    start_workers(pool);
    struct posted_job job = {
        .work = work, .context = context, .count = count, .grain = grain, .float_mode = float_mode_get()};
    share_tiles(pool, &job);
    pool->job = &job;
    announce(pool);
    take_tiles(pool, &job, 0);
    pool->job = NULL;
    for (int turn = 0; pool->helping; turn = (turn + 1) % SPINS_PER_YIELD) spin(turn);
    pool->in_use = false;
    if (job.has_float_faults) float_faults_note();
}

static char *kept_rooms(struct thread_pool *pool) {
    char *rooms = pool->rooms, *earlier = NULL;
    if (rooms) return rooms;
    rooms = memory_aligned(CACHE_LINE, (size_t)(pool->size - 1) * KEPT_ROOM);
    if (atomic_compare_exchange_strong(&pool->rooms, &earlier, rooms)) return rooms;
    free(rooms);
    return earlier;
}

gdbg_status *worker_rooms_init(struct worker_rooms *rooms, struct thread_pool *pool, struct arena *arena, size_t size) {
    size_t others = (size_t)thread_pool_size(pool) - 1, step = CEIL_DIV(MAX(size, LEAST_ROOM), CACHE_LINE) * CACHE_LINE;
    *rooms = (struct worker_rooms){arena_alloc(arena, 1, step), .step = MAX(step, KEPT_ROOM)};
    TRY(ALLOCATED(rooms->first));
    if (others == 0) return NULL;
    return ALLOCATED(rooms->others = step <= KEPT_ROOM ? kept_rooms(pool) : arena_alloc(arena, others, step));
}

gdbg_status *thread_pool_new(int threads, struct thread_pool **out) {
    if (threads < 0 || threads > MOST_THREADS)
        return INVALID("%d threads: the number must be from 1 to %d", threads, MOST_THREADS);
    AUTO(thread_pool) pool = NULL;
    TRY(NEW(pool, 1));
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->wake, NULL);
    pool->size = threads ? threads : capacity_cpus();
    pool->workers = memory_aligned(alignof(struct worker), (size_t)pool->size * sizeof *pool->workers);
    TRY(ALLOCATED(pool->workers));
    for (int i = 0; i < pool->size; i++) pool->workers[i] = (struct worker){.pool = pool, .index = i};
    *out = STEAL(pool);
    return NULL;
}

void thread_pool_free(struct thread_pool *pool) {
    if (!pool) return;
    pool->stopping = true;
    announce(pool);
    for (int i = 1; i <= pool->started; i++) pthread_join(pool->workers[i].thread, NULL);
    pthread_cond_destroy(&pool->wake);
    pthread_mutex_destroy(&pool->lock);
    free(pool->rooms);
    free(pool->workers);
    free(pool);
}

int thread_pool_size(const struct thread_pool *pool) { return pool ? pool->size : 1; }
