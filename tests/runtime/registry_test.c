// Kernels are chosen by dialect, op, version and dtype, and more can be added to a session.
#include "runtime/exec/session.h"
#include "runtime/kernels/registry.h"
#include "tests/support/check.h"
#include "tests/support/graphs.h"

// The variant of the row that a node of that op, version and dtype gets; 0 for none.
static int chosen(const struct kernel_registry *registry, const char *op, struct opset opset, enum dtype dtype) {
    struct attr type = {"T", ATTR_TYPE, .count = 1, .ints = (int64_t[]){dtype}};
    struct node node = {.op = &(struct op_def){op, opset}, .attrs = &type, .attr_count = 1};
    const struct kernel_def *row = kernel_choose(registry, &node).def;
    return row ? row->variant : 0;
}

static void a_row_serves_only_its_versions(void **state) {
    (void)state;
    static const struct kernel_def table[] = {
        {"Op", DT_FLOAT32, .variant = 1, .since = 2, .until = 10},
        {"Op", DT_FLOAT32, .variant = 2, .since = 13},
        {"Op", DT_FLOAT64, .variant = 3, .since = 13},
        {0},
    };
    SCOPED(kernel_registry) registry = {0};
    assert_ok(kernel_registry_add(&registry, table));
    static const int by_version[][2] = {{1, 0}, {2, 1}, {10, 1}, {11, 0}, {13, 2}, {99, 2}};
    for (size_t i = 0; i < ARRAY_SIZE(by_version); i++)
        assert_int_equal(chosen(&registry, "Op", (struct opset){0, by_version[i][0]}, DT_FLOAT32), by_version[i][1]);
    assert_int_equal(chosen(&registry, "Op", (struct opset){0, 10}, DT_FLOAT64), 0);
    assert_int_equal(chosen(&registry, "Op", (struct opset){0, 13}, DT_FLOAT64), 3);
}

static void dialects_may_share_a_name(void **state) {
    (void)state;
    static const struct kernel_def table[] = {
        {"Sum", DT_ANY, .variant = 1, .dialect = DIALECT_COUNT}, {"Sum", DT_ANY, .variant = 2}, {0}};
    SCOPED(kernel_registry) registry = {0};
    assert_ok(kernel_registry_add(&registry, table));
    assert_int_equal(chosen(&registry, "Sum", (struct opset){DIALECT_COUNT}, DT_FLOAT32), 1);
    assert_int_equal(chosen(&registry, "Sum", (struct opset){DIALECT_TENSORFLOW}, DT_FLOAT32), 2);
}

static gdbg_status *give_first_input(struct kernel_call *call) {
    kernel_forward(call, 0, call->in[0]);
    return NULL;
}

static void a_session_runs_the_kernels_added_to_it_alone(void **state) {
    (void)state;
    static const struct kernel_def table[] = {
        {"TileGrad", DT_FLOAT32, give_first_input}, {"Neg", DT_FLOAT32, give_first_input}, {0}};
    AUTO(model) model = model_of("lacking = TileGrad(3.0, 1)  replaced = Neg(lacking)");
    AUTO(session) session = NULL;
    AUTO(session) other = NULL;
    assert_ok(session_new(model, &(struct session_options){.threads = 1}, &session));
    assert_ok(session_new(model, &(struct session_options){.threads = 1}, &other));
    assert_ok(session_add_kernels(session, table));
    assert_false(session_can_run(other, edge_of(model, "lacking").node));

    struct edge fetch = edge_of(model, "replaced");
    AUTO(gdbg_tensor) result = NULL;
    assert_ok(session_run(session, &(struct run_request){.fetches = &fetch, .fetch_count = 1}, NULL, &result));
    assert_tensor_is(result, "3.0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_serves_only_its_versions),
        cmocka_unit_test(dialects_may_share_a_name),
        cmocka_unit_test(a_session_runs_the_kernels_added_to_it_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
