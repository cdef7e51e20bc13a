// Gives every kernel wrong ranks, dtypes, attributes, handles and empty inputs. An error is fine; a crash or a hang is
// not. It starts from the op cases, since a call that is wrong in one way gets further than one that is wrong in all.
//
//     sweep_test [FIRST_SEED COUNT [FILE...]]     with one seed, it shows each call before making it
#include "runtime/exec/session.h"
#include "runtime/graph/builder.h"
#include "runtime/graph/node_traits.h"
#include "runtime/import/derive/derive.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/sandbox.h"
#include "tests/fuzz/watchdog.h"
#include "tests/kernels/case_plan.h"

#include <inttypes.h>

#define PATIENCE 0.05

enum { USUAL_SEEDS = 4, TRIES_PER_STEP = 7, BYSTANDER_ODDS = 8 };

// Handles of every kind, to be given to ops that want another.
static const char strangers[] =
    "run VarHandleOp(dtype=int8, shape=(), shared_name='stranger'), FIFOQueueV2(component_types=[int8]), "
    "MutableHashTableV2(key_dtype=string, value_dtype=bool), StackV2(1, elem_type=int8), TextLineReaderV2(), "
    "TensorArrayV3(1, dtype=int8), TensorListFromTensor(int8[2,1]{1}, [1]), OptionalNone(), OptionalFromValue(1) ";

static struct {
    uint64_t first_seed, seed_count;
    struct path_list files;
    struct strmap tried_ops; // by op_key
    struct kernel_registry registry;
} sweep = {.seed_count = USUAL_SEEDS};

struct trial {
    struct dice dice;
    enum { SPOIL_NOTHING, SPOIL_A_FEW, SPOIL_BY_WARP } way;
    uint64_t victim; // the position in the run of the one node whose outputs are sure to be among the few
    struct warp warp;
    VEC(gdbg_tensor *) handles; // all the resources and variants that have been seen
    uint8_t *watches;
    struct session *session;
};

static void trial_free(struct trial *trial) {
    for (size_t i = 0; i < trial->handles.count; i++) tensor_release(trial->handles.items[i]);
    free(trial->handles.items);
    free(trial->watches);
    session_free(trial->session);
}

// What tells an op from all others: the address of its first row. Empty if the executor runs it itself.
static struct bytes op_key(const struct op_def *op) {
    size_t count = 0;
    const struct kernel_def *const *rows = kernel_registry_rows(&sweep.registry, op, &count);
    return (struct bytes){(const char *)rows, count ? sizeof *rows : 0};
}

static void show_call(const struct execution *execution) {
    const struct node *node = execution->node;
    SCOPED(text) line = {0};
    text_printf(&line, "%s(", node->op->name);
    for (int i = 0; i < node->input_count; i++) {
        const gdbg_tensor *input = run_input(execution->run, i);
        if (input) text_printf(&line, "%s%s ", dtype_name(input->dtype), SHAPE_TEXT(&input->shape));
    }
    for (int i = 0; i < node->attr_count; i++) {
        text_printf(&line, " %s=", node->attrs[i].name);
        attr_format(&node->attrs[i], &line);
    }
    print_error("%s)\n", text_string(&line));
}

static gdbg_status *note_call(void *context, const struct execution *execution,
                              bool *pause) { // NOLINT(readability-non-const-parameter)
    (void)pause;
    const struct trial *trial = context;
    if (sweep.seed_count == 1 && node_flow(execution->node) != FLOW_CONSTANT) show_call(execution);
    struct bytes key = op_key(execution->node->op);
    return key.size && trial->way != SPOIL_NOTHING ? strmap_put(&sweep.tried_ops, key, &sweep) : NULL;
}

// What to put in place of an output, or NULL.
static gdbg_tensor *spoil(struct trial *trial, const struct execution *execution, gdbg_tensor *tensor) {
    if (trial->way == SPOIL_BY_WARP)
        return node_flow(execution->node) == FLOW_CONSTANT ? warp_tensor(&trial->dice, &trial->warp, tensor) : NULL;
    bool is_handle = tensor->dtype == DT_RESOURCE || tensor->dtype == DT_VARIANT;
    if (is_handle) assert_ok(VEC_PUSH(&trial->handles, tensor_retain(tensor)));
    if (tensor->dtype == DT_REF || trial->way == SPOIL_NOTHING) return NULL;
    if (run_position(execution->run) != trial->victim && dice_roll(&trial->dice, BYSTANDER_ODDS)) return NULL;
    gdbg_tensor *other = is_handle ? trial->handles.items[dice_roll(&trial->dice, trial->handles.count)] : NULL;
    bool swaps = other && other->dtype == tensor->dtype && dice_roll(&trial->dice, 2);
    return swaps ? tensor_retain(other) : mutate_tensor(&trial->dice, tensor);
}

static gdbg_status *spoil_outputs(void *context, const struct execution *execution,
                                  bool *pause) { // NOLINT(readability-non-const-parameter)
    (void)pause;
    const struct node *node = execution->node;
    for (int i = 0; i < node->output_count; i++) {
        gdbg_tensor *output = execution->outputs[i];
        if (!output) continue;
        if (node_flow(node) == FLOW_CONSTANT && output->count > MOST_MUTATED_ELEMENTS)
            return INVALID("this case is slow");
        if (op_key(node->op).size && output->dtype != DT_REF && output->dtype != node->outputs[i].dtype)
            check_failed(__FILE__, __LINE__, "%s gave a %s that it does not declare", node->op->name,
                         dtype_name(output->dtype));
        gdbg_tensor *spoilt = spoil(context, execution, output);
        if (spoilt) tensor_replace(&execution->outputs[i], spoilt);
    }
    return NULL;
}

static gdbg_status *run_plan(struct trial *trial, const struct plan *plan, const struct case_step *step) {
    AUTO(run) run = NULL;
    TRY(run_new(plan, step->values.items, &run));
    trial->victim = 1 + dice_roll(&trial->dice, MAX(run_step_count(run), 2) - 1);
    trial->warp = (struct warp){0};
    struct observer observer = {trial->watches, note_call, spoil_outputs, trial};
    return session_resume(trial->session, run, &observer, &(enum run_state){0});
}

// The last try changes no tensor, so that the next step finds the state that it expects, if it can.
static void try_step(struct trial *trial, const struct case_step *step, size_t tries) {
    AUTO(plan) plan = NULL;
    watchdog_start(PATIENCE);
    AUTO(gdbg_status) refusal = step_plan_as_targets(trial->session, step, &plan);
    while (!refusal && tries--) {
        trial->way = !tries ? SPOIL_NOTHING : tries % 3 ? SPOIL_A_FEW : SPOIL_BY_WARP;
        watchdog_start(PATIENCE);
        status_free(run_plan(trial, plan, step));
    }
    watchdog_stop();
}

static void try_case(const struct op_case *original, uint64_t seed) {
    SCOPED(text) text = {0};
    bool has_strangers = !scan_is_at_onnx(&SCANNER_OF(original->text));
    text_printf(&text, "%s%s", has_strangers ? strangers : "", original->text);
    struct op_case op_case = *original;
    op_case.text = text_string(&text);
    SCOPED(script) script = {0};
    script_read(&op_case, &script);

    SCOPED(trial) trial = {{seed << 32 | (uint64_t)op_case.line}};
    dice_roll(&trial.dice, 1);
    if (seed % 4 >= 2) mutate_dtypes(&trial.dice, script.model);
    if (seed % 2) mutate_attributes(&trial.dice, script.model, 1 + dice_roll(&trial.dice, 4));
    if (!status_ok(model_link(script.model))) return;
    if (!status_ok(model_derive_functions(script.model, 0, &(struct strmap){0}))) return;
    assert_ok(NEW(trial.watches, script.model->nodes.count));
    memset(trial.watches, WATCH_BEFORE | WATCH_AFTER, script.model->nodes.count);
    struct session_options options = {.threads = 1, .allow_writes = true, .interrupt = &watchdog_interrupt};
    assert_ok(session_new(script.model, &options, &trial.session));
    sandbox_enter();
    for (size_t i = 0; i < script.steps.count; i++)
        try_step(&trial, &script.steps.items[i], i == 0 && has_strangers ? 1 : TRIES_PER_STEP);
    sandbox_leave();
}

static void no_kernel_crashes_or_hangs(void **state) {
    (void)state;
    SCOPED(case_list) cases = {0};
    for (size_t i = 0; i < sweep.files.count; i++) case_list_read(&cases, sweep.files.items[i], ".");
    for (uint64_t seed = sweep.first_seed; seed < sweep.first_seed + sweep.seed_count; seed++) {
        print_error("seed %" PRIu64 "\n", seed);
        for (size_t i = 0; i < cases.all.count; i++) try_case(&cases.all.items[i], seed);
    }
}

static void every_kernel_was_tried(void **state) {
    (void)state;
    SCOPED(text) missed = {0};
    for (size_t i = 0; i < sweep.registry.rows.count; i++) {
        const struct kernel_def *const *row = &sweep.registry.rows.items[i];
        struct bytes key = op_key(&(struct op_def){(*row)->op, {(*row)->dialect}});
        if (key.data == (const char *)row && !strmap_get(&sweep.tried_ops, key))
            text_printf(&missed, " %s", (*row)->op);
    }
    if (missed.size) check_failed(__FILE__, __LINE__, "no case leads to:%s", missed.data);
}

int main(int argc, char **argv) {
    scratch_prefer_memory();
    SCOPED(arena) arena = {0};
    sweep.files = argc > 3 ? (struct path_list){(const char **)argv + 3, (size_t)argc - 3} : case_files(&arena);
    if (argc > 2) {
        sweep.first_seed = strtoull(argv[1], NULL, 10);
        sweep.seed_count = strtoull(argv[2], NULL, 10);
        cmocka_set_test_filter("no_kernel_crashes_or_hangs");
    }
    assert_ok(kernel_registry_init(&sweep.registry));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_kernel_crashes_or_hangs),
        cmocka_unit_test(every_kernel_was_tried),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    strmap_free(&sweep.tried_ops);
    kernel_registry_free(&sweep.registry);
    return failures;
}
