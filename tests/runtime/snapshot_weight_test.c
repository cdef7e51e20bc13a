// What snapshots hold of pipelines and of runs that are under way.
#include "tests/support/graphs.h"
#include "tests/support/pipelines.h"

#include "src/replay/moments.h"

#include <malloc.h>

static void run_node(struct session *session, const char *name) {
    const struct node *target = edge_of(session_model(session), name).node;
    assert_ok(session_run(session, &(struct run_request){.targets = &target, .target_count = 1}, NULL, NULL));
}

// The heap that 100 runs take if a snapshot is kept of each.
static size_t cost_of_history(const char *graph) {
    enum { RUNS = 100 };
    AUTO(model) model = model_of(graph);
    AUTO(session) session = NULL;
    assert_ok(session_new(model, &(struct session_options){.threads = 1}, &session));
    run_node(session, "begin");
    run_node(session, "next");
    struct session_snapshot *snapshots[RUNS];
    size_t before = mallinfo2().uordblks;
    for (size_t i = 0; i < RUNS; i++) {
        assert_ok(session_snapshot(session, &snapshots[i]));
        run_node(session, "next");
    }
    size_t cost = mallinfo2().uordblks - before;
    assert_true(store_snapshot_weight(session_snapshot_store(snapshots[1]), session_snapshot_store(snapshots[0])) <
                4096);
    for (size_t i = 0; i < RUNS; i++) session_snapshot_free(snapshots[i]);
    return cost;
}

#define BUFFERED(size)                                                                                     \
    "it = IteratorV2(shared_name='', container='', " NUMBERS ")  next = IteratorGetNext(it, " NUMBERS ") " \
    "kept = CacheDataset(" RANGE(1000000) ", '', " NUMBERS ") "                                            \
                                          "start = MakeIterator(" SHUFFLE(                                 \
                                              "kept", size, NUMBERS) ", it)  begin = Const(^start, value=0) "

static void a_snapshot_does_not_copy_a_shuffle_buffer_or_a_cache(void **state) {
    (void)state;
    assert_true(cost_of_history(BUFFERED(100000)) <= 3 * cost_of_history(BUFFERED(100)));
}

struct moment_taker {
    struct session *session;
    struct moments moments;
    uint64_t budget;
};

static void add_moment(void *context, struct run *run) {
    struct moment_taker *taker = context;
    assert_ok(moments_add(&taker->moments, taker->session, 1, run, taker->budget, &(uint64_t){0}));
    assert_true(taker->moments.bytes <= taker->budget);
}

// Each pass makes a new tensor of 40 KB.
static void moments_keep_to_their_budget_and_cover_the_run(void **state) {
    (void)state;
    enum { BUDGET = 1000000, TENSOR = 40000 };
    AUTO(model) model = model_of("function body(x: float32, i: int64) return AddV2(x, Cast(i, DstT=float32)) "
                                 "out = ReduceDataset(" RANGE(2000) ", float32[10000]{0}, f='body', "
                                                                    "Tstate=[float32], Targuments=[], " ROWS ")");
    AUTO(session) session = NULL;
    assert_ok(session_new(model, &(struct session_options){.threads = 1}, &session));
    struct edge out = edge_of(model, "out");
    AUTO(plan) plan = NULL;
    assert_ok(session_plan(session, &(struct run_request){.fetches = &out, .fetch_count = 1}, &plan));
    AUTO(run) run = NULL;
    assert_ok(run_new(plan, NULL, &run));
    struct moment_taker taker = {session, .budget = BUDGET};
    run_set_milestone(run, (struct run_milestone){0, add_moment, &taker});
    assert_ok(session_resume(session, run, NULL, &(enum run_state){0}));

    size_t count = taker.moments.items.count;
    assert_in_range(count, 8, BUDGET / TENSOR);
    for (uint64_t position = run_position(run); position > run_position(run) / 2; position -= 100) {
        const struct run_moment *moment = moments_find(&taker.moments, 1, position);
        assert_non_null(moment);
        assert_true(position - run_position(moment->run) < 4 * run_position(run) / count);
    }
    moments_free(&taker.moments);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_snapshot_does_not_copy_a_shuffle_buffer_or_a_cache),
        cmocka_unit_test(moments_keep_to_their_budget_and_cover_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
