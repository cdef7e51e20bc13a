// Runs the .cases files named on the command line, or all those in this folder. README.md describes them.
#include "runtime/exec/session.h"
#include "runtime/graph/builder.h"
#include "runtime/import/derive/derive.h"
#include "tests/kernels/case_file.h"

static gdbg_status *compare_outcomes(const struct case_outcome *got, const struct case_outcome *want) {
    if (got->error || want->error) {
        bool same = got->error && want->error && strcmp(got->error->message, want->error->message) == 0;
        return same ? NULL : INVALID("%s", got->error ? got->error->message : "it succeeds");
    }
    for (size_t i = 0; i < got->count; i++) TRY(tensors_compare(got->results[i], want->results[i], 0));
    return NULL;
}

static struct case_outcome run_step(struct session *session, const struct case_step *step) {
    const struct model *model = session_model(session);
    AUTO_VEC(struct edge) feeds = {0}, fetches = {0};
    AUTO_VEC(const struct node *) targets = {0};
    for (size_t i = 0; i < step->fed.count; i++) assert_ok(VEC_PUSH(&feeds, edge_of(model, step->fed.items[i])));
    for (size_t i = 0; i < step->wanted.count; i++) {
        struct graph_operand wanted = step->wanted.items[i];
        bool is_target = wanted.name[0] == '^';
        struct edge edge = edge_of(model, wanted.name + is_target);
        int count = is_target ? 0 : wanted.is_call ? edge.node->output_count : 1;
        if (count == 0) assert_ok(VEC_PUSH(&targets, edge.node));
        for (int k = 0; k < count; k++) assert_ok(VEC_PUSH(&fetches, (struct edge){edge.node, edge.slot + k}));
    }
    struct run_request request = {feeds.items, fetches.items, targets.items, feeds.count, fetches.count, targets.count};
    struct case_outcome outcome = {0};
    assert_ok(NEW(outcome.results, fetches.count));
    outcome.error = session_run(session, &request, step->values.items, outcome.results);
    if (!outcome.error) outcome.count = fetches.count;
    return outcome;
}

static struct session *session_of(const struct model *model, int threads) {
    struct session *session = NULL;
    struct session_options options = {threads, .allow_writes = true, .device = test_device()};
    assert_ok(session_new(model, &options, &session));
    return session;
}

// Reports every step that goes wrong, and gives their number.
static int run_script(const struct script *script) {
    AUTO(session) serial = session_of(script->model, 1);
    AUTO(session) threaded = session_of(script->model, 3);
    int failures = 0;
    for (size_t i = 0; i < script->steps.count; i++) {
        const struct case_step *step = &script->steps.items[i];
        SCOPED(case_outcome) one = run_step(serial, step), three = run_step(threaded, step);
        struct scanner expectation = step->expectation;
        AUTO(gdbg_status) problem = check_outcome(&expectation, &one, step->tolerance);
        if (!problem) problem = status_prefix(compare_outcomes(&three, &one), "with three threads");
        if (problem) print_error("%s:%d: %s\n", expectation.file, scan_line(&step->expectation), problem->message);
        failures += problem != NULL;
    }
    return failures;
}

static void case_gives_what_is_written(void **state) {
    const struct op_case *op_case = *state;
    SCOPED(script) script = {0};
    script_read(op_case, &script);
    check_ok(model_link(script.model), op_case->file, op_case->line);
    assert_ok(model_derive_functions(script.model, 0, &(struct strmap){0}));
    if (run_script(&script)) check_failed(op_case->file, op_case->line, "the case failed");
}

static int run_file(const char *path) {
    SCOPED(case_list) cases = {0};
    case_list_read(&cases, path, scratch_path("."));
    AUTO_VEC(struct CMUnitTest) tests = {0};
    for (struct op_case *op_case = cases.all.items; op_case < cases.all.items + cases.all.count; op_case++)
        assert_ok(VEC_PUSH(&tests,
                           (struct CMUnitTest){op_case->title, case_gives_what_is_written, .initial_state = op_case}));
    return _cmocka_run_group_tests(path, tests.items, tests.count, NULL, NULL);
}

int main(int argc, char **argv) {
    SCOPED(arena) arena = {0};
    struct path_list paths =
        argc == 1 ? case_files(&arena) : (struct path_list){(const char **)argv + 1, (size_t)argc - 1};
    int failures = 0;
    for (size_t i = 0; i < paths.count; i++) failures += run_file(paths.items[i]);
    return failures != 0;
}
