#include "runtime/threads/float_faults.h"
#include "runtime/threads/float_mode.h"
#include "runtime/threads/pool.h"
#include "runtime/threads/thread.h"
#include "tests/support/check.h"

#include <float.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

enum { THREADS = 4, MOST_ITEMS = 1000 };

// cmocka's assertions belong to the test's own thread, so tiles only count what is wrong.
struct tile_tally {
    struct thread_pool *pool;
    size_t count, grain;
    uint64_t flushing;
    int visits[MOST_ITEMS];
    atomic_bool busy[THREADS];
    atomic_int faults;
};

static void count_tile(void *context, struct tile tile) {
    struct tile_tally *tally = context;
    tally->faults += atomic_exchange(&tally->busy[tile.worker], true);
    tally->faults += tile.begin % tally->grain || tile.end != MIN(tile.begin + tally->grain, tally->count);
    tally->faults += (float_mode_get() & FLOAT_MODE_FLUSH) != tally->flushing;
    for (size_t i = tile.begin; i < tile.end; i++) tally->visits[i]++;
    tally->busy[tile.worker] = false;
}

static int faults_of(struct thread_pool *pool, size_t count, size_t grain) {
    struct tile_tally tally = {pool, count, grain, float_mode_get() & FLOAT_MODE_FLUSH};
    parallel_for(pool, count, grain, count_tile, &tally);
    for (size_t i = 0; i < MOST_ITEMS; i++) tally.faults += tally.visits[i] != (i < count);
    return tally.faults;
}

static struct thread_pool *pool_of(int threads) {
    struct thread_pool *pool = NULL;
    assert_ok(thread_pool_new(threads, &pool));
    return pool;
}

static void every_tile_is_done_once_in_the_callers_float_mode(void **state) {
    (void)state;
    for (int threads = 0; threads <= THREADS; threads++) {
        AUTO(thread_pool) pool = threads ? pool_of(threads) : NULL;
        assert_int_equal(thread_pool_size(pool), MAX(threads, 1));
        for (size_t count = 0; count <= MOST_ITEMS; count += 7) {
            uint64_t mode = count % 2 ? float_mode_flush_denormals() : float_mode_get();
            int faults = faults_of(pool, count, 1 + count % 23);
            float_mode_set(mode);
            assert_int_equal(faults, 0);
        }
    }
}

static void nest(void *context, struct tile tile) {
    struct tile_tally *outer = context;
    outer->faults += faults_of(outer->pool, 100 + tile.begin, 3);
}

static void *call_repeatedly(void *context) {
    struct tile_tally *tally = context;
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    tally->faults += !sigismember(&blocked, SIGINT);
    for (int i = 0; i < 50; i++) parallel_for(tally->pool, 8, 1, nest, tally);
    return NULL;
}

static void calls_may_nest_and_come_from_several_threads(void **state) {
    (void)state;
    AUTO(thread_pool) pool = pool_of(THREADS);
    struct tile_tally tally = {pool};
    pthread_t callers[2];
    for (size_t i = 0; i < ARRAY_SIZE(callers); i++)
        assert_ok(thread_start(&callers[i], "caller", call_repeatedly, &tally));
    for (size_t i = 0; i < ARRAY_SIZE(callers); i++) pthread_join(callers[i], NULL);
    assert_int_equal(tally.faults, 0);
}

struct squaring {
    volatile float value;
    atomic_bool is_done;
};

// The caller's tile waits for a worker to take the other.
static void square_on_a_worker(void *context, struct tile tile) {
    struct squaring *squaring = context;
    while (tile.worker == 0 && !squaring->is_done) sched_yield();
    if (tile.worker == 0 || squaring->is_done) return;
    squaring->value = squaring->value * squaring->value;
    squaring->is_done = true;
}

static void a_workers_overflow_is_the_callers(void **state) {
    (void)state;
    AUTO(thread_pool) pool = pool_of(2);
    for (int i = 0; i < 4; i++) {
        float_faults_take();
        parallel_for(pool, 2, 1, square_on_a_worker, &(struct squaring){i % 2 ? 2 : FLT_MAX});
        assert_int_equal(float_faults_take(), i % 2 == 0);
    }
}

static void each_worker_has_a_room_of_its_own(void **state) {
    (void)state;
    AUTO(thread_pool) pool = pool_of(THREADS);
    SCOPED(arena) arena = {0};
    for (size_t size = 3; size < 4000000; size *= 100) {
        struct worker_rooms rooms;
        assert_ok(worker_rooms_init(&rooms, pool, &arena, size));
        for (int i = 0; i < THREADS; i++) memset(worker_room(&rooms, i), i, size);
        for (int i = 0; i < THREADS; i++) {
            const char *room = worker_room(&rooms, i);
            assert_int_equal((uintptr_t)room % 64, 0);
            assert_true(room[0] == i && room[size - 1] == i);
        }
    }
}

static void absurd_numbers_of_threads_are_refused(void **state) {
    (void)state;
    struct thread_pool *pool = NULL;
    assert_fails(thread_pool_new(-1, &pool), GDBG_INVALID_ARGUMENT, "-1 threads");
    assert_fails(thread_pool_new(100000, &pool), GDBG_INVALID_ARGUMENT, "100000 threads");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_tile_is_done_once_in_the_callers_float_mode),
        cmocka_unit_test(calls_may_nest_and_come_from_several_threads),
        cmocka_unit_test(a_workers_overflow_is_the_callers),
        cmocka_unit_test(each_worker_has_a_room_of_its_own),
        cmocka_unit_test(absurd_numbers_of_threads_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
