// What op cases cannot see: replay from a snapshot, work done in place, seeds and printing.
#include "runtime/exec/session.h"
#include "runtime/kernels/containers/variant.h"
#include "runtime/state/variable.h"
#include "tests/support/check.h"
#include "tests/support/graphs.h"

static gdbg_tensor *fetch(struct session *session, const char *name) {
    struct edge edge = edge_of(session_model(session), name);
    gdbg_tensor *result = NULL;
    assert_ok(session_run(session, &(struct run_request){.fetches = &edge, .fetch_count = 1}, NULL, &result));
    return result;
}

static void run_target(struct session *session, const char *name) {
    const struct node *node = graph_node(&session_model(session)->main, bytes_of(name));
    assert_ok(session_run(session, &(struct run_request){.targets = &node, .target_count = 1}, NULL, NULL));
}

static struct session *session_of(const struct model *model, struct session_options options) {
    struct session *session = NULL;
    options.threads = 1;
    assert_ok(session_new(model, &options, &session));
    return session;
}

static const gdbg_tensor *stored_value(struct session *session, const char *name) {
    struct store *store = session_env(session)->store;
    resource_id id = 0;
    assert_ok(variable_slot(store, edge_of(session_model(session), name).node, &id));
    return variable_peek(store, id);
}

static void a_step_is_in_place_unless_a_snapshot_holds_the_variable(void **state) {
    (void)state;
    AUTO(model) model = model_of("w = VariableV2(dtype=float32, shape=(2))  start = Assign(w, [8.0,9])  "
                                 "step = ApplyGradientDescent(w, 0.5, [2.0,4])");
    AUTO(session) session = session_of(model, (struct session_options){0});
    run_target(session, "start");
    run_target(session, "step");
    const gdbg_tensor *own = stored_value(session, "w");
    run_target(session, "step");
    assert_ptr_equal(stored_value(session, "w"), own);

    AUTO(session_snapshot) snapshot = NULL;
    assert_ok(session_snapshot(session, &snapshot));
    run_target(session, "step");
    assert_tensor_is(stored_value(session, "w"), "[5.0,3]");
    assert_ok(session_restore(session, snapshot));
    assert_tensor_is(stored_value(session, "w"), "[6.0,5]");
}

static void a_restored_stream_repeats_itself(void **state) {
    (void)state;
    AUTO(model) model = model_of("noise = RandomUniform([4], dtype=float32)");
    AUTO(session) session = session_of(model, (struct session_options){0});
    AUTO(gdbg_tensor) first = fetch(session, "noise");
    AUTO(session_snapshot) snapshot = NULL;
    assert_ok(session_snapshot(session, &snapshot));
    AUTO(gdbg_tensor) second = fetch(session, "noise");
    assert_false(status_ok(tensors_compare(second, first, 0)));
    assert_ok(session_restore(session, snapshot));
    AUTO(gdbg_tensor) again = fetch(session, "noise");
    assert_tensor_equal(again, second);
}

static gdbg_tensor *noise_of(const char *graph, uint64_t seed) {
    AUTO(model) model = model_of(graph);
    AUTO(session) session = session_of(model, (struct session_options){.seed = seed});
    return fetch(session, "noise");
}

static void an_unseeded_node_follows_the_session_seed_and_not_its_neighbours(void **state) {
    (void)state;
    AUTO(gdbg_tensor) alone = noise_of("noise = RandomUniform([4], dtype=float32)", 1);
    AUTO(gdbg_tensor) second = noise_of("other = 1  noise = RandomUniform([4], dtype=float32)", 1);
    AUTO(gdbg_tensor) reseeded = noise_of("noise = RandomUniform([4], dtype=float32)", 2);
    assert_tensor_equal(second, alone);
    assert_false(status_ok(tensors_compare(reseeded, alone, 0)));
}

static void collect(void *context, const struct node *node, struct bytes text) {
    (void)node;
    text_append(context, text.data, text.size);
}

static void a_replay_prints_nothing_but_counts_towards_first_n(void **state) {
    (void)state;
    AUTO(model) model = model_of("old = Print(0, [1,2,3,4], 'a', message='x: ', first_n=2)  "
                                 "new = PrintV2('b', ^old, end=';')");
    SCOPED(text) printed = {0};
    AUTO(session) session = session_of(model, (struct session_options){.print = collect, .print_context = &printed});
    session_env(session)->replaying = true;
    run_target(session, "new");
    session_env(session)->replaying = false;
    run_target(session, "new");
    run_target(session, "new");
    assert_string_equal(text_string(&printed), "x: [1 2 3...][a]\nb;b;");
}

static gdbg_status *note_list(void *context, const struct execution *execution, bool *pause) {
    *pause = false;
    const struct object ***next = context;
    *(*next)++ = variant_objects(execution->outputs[0])[0];
    return NULL;
}

static void a_list_that_nothing_else_holds_is_changed_in_place(void **state) {
    (void)state;
    AUTO(model) model = model_of("a = EmptyTensorList(-1, -1, element_dtype=int32)  b = TensorListPushBack(a, 1)  "
                                 "c = TensorListSetItem(b, 0, 2)");
    AUTO(session) session = session_of(model, (struct session_options){0});
    uint8_t watches[16] = {0};
    const struct edge lists[] = {edge_of(model, "a"), edge_of(model, "b"), edge_of(model, "c")};
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) watches[lists[i].node->id] = WATCH_AFTER;
    const struct object *seen[ARRAY_SIZE(lists)] = {0}, **next = seen;

    AUTO(plan) plan = NULL;
    AUTO(run) run = NULL;
    enum run_state end = RUN_PAUSED;
    assert_ok(session_plan(session, &(struct run_request){.fetches = &lists[2], .fetch_count = 1}, &plan));
    assert_ok(run_new(plan, NULL, &run));
    assert_ok(run_resume(run, &(struct observer){watches, .after = note_list, .context = &next}, NULL, &end));
    assert_ptr_equal(seen[0], seen[1]);
    assert_ptr_equal(seen[1], seen[2]);

    SCOPED(text) words = {0};
    list_type.describe(variant_objects(run_results(run)[0])[0], &words);
    assert_string_equal(text_string(&words), "1 of int32 [unknown rank]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_is_in_place_unless_a_snapshot_holds_the_variable),
        cmocka_unit_test(a_restored_stream_repeats_itself),
        cmocka_unit_test(an_unseeded_node_follows_the_session_seed_and_not_its_neighbours),
        cmocka_unit_test(a_replay_prints_nothing_but_counts_towards_first_n),
        cmocka_unit_test(a_list_that_nothing_else_holds_is_changed_in_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
