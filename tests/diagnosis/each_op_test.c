// Plants a NaN, and then an overflow, in the inputs of each op as its cases call it, beside a decoy that has no part in
// the result. `why` must name the planted element. What goes into what is found by brute force: each element in turn is
// made NaN, and the kernel is run.
#include "runtime/graph/builder.h"
#include "runtime/tensor/convert.h"
#include "src/diagnosis/blame/follow.h"
#include "src/diagnosis/nan/cause.h"
#include "src/diagnosis/trace/probe.h"
#include "src/diagnosis/trace/tracer.h"
#include "tests/kernels/case_plan.h"

#include <math.h>
#include <stdio.h>

enum { MOST_ELEMENTS = 128, MOST_RESULTS = 4096, EXECUTIONS_PER_OP = 12 };
enum { LEAST_OPS_WITH_NAN = 200, LEAST_OPS_WITH_OVERFLOW = 100 };

static struct {
    struct arena arena;
    struct strmap tallies; // by dialect and op
    struct text faults;
    size_t ops_with_nan, ops_with_overflow;
} sweep;

struct tally {
    size_t executions, nans, overflows;
};

// One execution of an op, in a trace of its own.
struct planting {
    const struct kernel_registry *registry;
    const struct trace_step *original;
    const struct op_case *op_case;
    struct trace *trace;
    struct trace_step *step;
};

static void planting_free(struct planting *planting) { trace_free(STEAL(planting->trace)); }

static struct trace_value *copy_value(struct trace *trace, struct trace_step *step, const struct trace_value *value) {
    struct trace_value *copy = NULL;
    assert_ok(trace_new_value(trace, step, value->name, &copy));
    copy->updated_input = step ? value->updated_input : -1;
    return copy;
}

// Starts again from the original inputs, which are then the planting's to change.
static void begin(struct planting *planting) {
    const struct trace_step *original = planting->original;
    planting_free(planting);
    assert_ok(trace_new(original->node->graph->model, NULL, &planting->trace));
    assert_ok(trace_new_step(planting->trace, original->node, &planting->step));
    struct trace_step *step = planting->step;
    step->output_count = original->output_count;
    for (int i = 0; i < step->input_count; i++) {
        step->inputs[i] = copy_value(planting->trace, NULL, original->inputs[i]);
        step->inputs[i]->tensor = tensor_retain(original->inputs[i]->tensor);
        if (dtype_is_float(step->inputs[i]->tensor->dtype)) assert_ok(tensor_unshare(&step->inputs[i]->tensor));
    }
    for (int i = 0; i < step->output_count; i++)
        step->outputs[i] = original->outputs[i] ? copy_value(planting->trace, step, original->outputs[i]) : NULL;
    assert_ok(trace_add_step(planting->trace, step));
}

static float *numbers_of(const struct planting *planting, int input) {
    return planting->step->inputs[input]->tensor->data;
}

// Returns false if the kernel refuses, or gives a result of another size than it did.
static bool compute(struct planting *planting, int slot) {
    struct trace_step *step = planting->step;
    AUTO(probe) probe = NULL;
    assert_ok(probe_new(planting->registry, step, (struct probe_options){0}, &probe));
    gdbg_tensor *const *outputs = probe ? probe_run(probe) : NULL;
    if (!outputs || !outputs[slot] || outputs[slot]->count != planting->original->outputs[slot]->tensor->count)
        return false;
    for (int i = 0; i < step->output_count; i++) {
        if (step->outputs[i] && outputs[i] && dtype_is_numeric(outputs[i]->dtype))
            step->outputs[i]->tensor = tensor_retain(outputs[i]);
    }
    for (size_t i = 0; i < planting->trace->values.count; i++) {
        struct trace_value *value = planting->trace->values.items[i];
        value->bad = badness_of_tensor(NULL, value->tensor);
    }
    return true;
}

// An output element, an input element that goes into it, and if there is any, one that does not.
struct planted_plot {
    int slot, input;
    size_t result, culprit, decoy;
};

static bool goes_into(struct planting *planting, struct planted_plot plot, int input, size_t element) {
    begin(planting);
    numbers_of(planting, input)[element] = NAN;
    return compute(planting, plot.slot) &&
           (badness_at(planting->step->outputs[plot.slot]->tensor, plot.result) & BAD_NAN);
}

// The culprit is the last, so that no scan finds it by luck.
static bool devise(struct planting *planting, struct planted_plot *plot) {
    plot->culprit = plot->decoy = NO_INDEX;
    for (size_t i = 0; i < planting->original->inputs[plot->input]->tensor->count; i++) {
        if (goes_into(planting, *plot, plot->input, i))
            plot->culprit = i;
        else if (plot->decoy == NO_INDEX && planting->step->outputs[plot->slot]->tensor)
            plot->decoy = i;
    }
    return plot->culprit != NO_INDEX;
}

static void report(const struct planting *planting, struct planted_plot plot, const char *fault) {
    text_printf(&sweep.faults, "%s:%d: %s, element %zu of output %d, from element %zu of input %d: %s\n",
                planting->op_case->file, planting->op_case->line, planting->original->node->op->name, plot.result,
                plot.slot, plot.culprit, plot.input, fault);
}

// Returns false if the result is not bad.
static bool ask_why(struct planting *planting, struct planted_plot plot) {
    if (!compute(planting, plot.slot)) return false;
    struct trace_value *output = planting->step->outputs[plot.slot];
    if (!badness_at(output->tensor, plot.result)) return false;
    assert_ok(value_classify(output));
    blame_element(output, plot.result, BLAME_ANY, NULL);
    assert_ok(follow_trace(planting->registry, planting->trace));
    return true;
}

static bool plant_nan(struct planting *planting, struct planted_plot plot) {
    begin(planting);
    numbers_of(planting, plot.input)[plot.culprit] = NAN;
    if (plot.decoy != NO_INDEX) numbers_of(planting, plot.input)[plot.decoy] = NAN;
    if (!ask_why(planting, plot)) return false;
    const uint8_t *marks = planting->step->inputs[plot.input]->elements;
    if (!marks || !(marks[plot.culprit] & BLAMED))
        report(planting, plot, "its NaN is not blamed");
    else if (plot.decoy != NO_INDEX && (marks[plot.decoy] & BLAMED))
        report(planting, plot, "the decoy's NaN is blamed too");
    return true;
}

// The rest of the input is large too, so that sums overflow. The other inputs are 2, so that products do.
static bool plant_overflow(struct planting *planting, struct planted_plot plot) {
    begin(planting);
    const struct trace_step *step = planting->step;
    for (int input = 0; input < step->input_count; input++) {
        gdbg_tensor *tensor = step->inputs[input]->tensor;
        for (size_t i = 0; dtype_is_float(tensor->dtype) && i < tensor->count; i++)
            set_number(tensor, i, input == plot.input ? 2e38 : 2);
    }
    numbers_of(planting, plot.input)[plot.culprit] = 3e38F;
    if (plot.decoy != NO_INDEX) numbers_of(planting, plot.input)[plot.decoy] = 3.3e38F;
    if (!ask_why(planting, plot)) return false;
    SCOPED(cause) cause = {.trail = {planting->registry}};
    assert_ok(cause_find(step->outputs[plot.slot], &cause));
    if (cause.trait != TRAIT_LARGE) return false;
    size_t named = NO_INDEX;
    for (size_t i = 0; i < cause.operands.count; i++) {
        if (cause.operands.items[i].input == plot.input) named = cause.operands.items[i].element.index;
    }
    if (named != plot.culprit) report(planting, plot, "another element is named for the overflow");
    return true;
}

static bool is_small_and_finite(const struct trace_value *value, size_t most) {
    return value && value->tensor && value->tensor->dtype == DT_FLOAT32 && !value->bad && value->tensor->count &&
           value->tensor->count <= most;
}

static struct tally *tally_of(const struct op_def *op) {
    const char *key = arena_printf(&sweep.arena, "%d %s", op->opset.dialect, op->name);
    struct tally *tally = strmap_get(&sweep.tallies, bytes_of(key));
    if (tally) return tally;
    assert_ok(ARENA_NEW(&sweep.arena, tally, 1));
    assert_ok(strmap_put(&sweep.tallies, bytes_of(key), tally));
    return tally;
}

static void try_execution(struct planting *planting) {
    const struct trace_step *step = planting->original;
    enum op_family family = node_family(step->node);
    if (step->fed || node_flow(step->node) != FLOW_KERNEL || family == FAMILY_COPY || family == FAMILY_TAKE) return;
    for (int i = 0; i < step->input_count; i++) {
        if (!step->inputs[i] || !step->inputs[i]->tensor || step->inputs[i]->bad) return;
    }
    struct tally *tally = tally_of(step->node->op);
    bool tried = false;
    for (int slot = 0; slot < step->output_count && tally->executions < EXECUTIONS_PER_OP; slot++) {
        const struct trace_value *output = step->outputs[slot];
        for (int input = 0; is_small_and_finite(output, MOST_RESULTS) && !output->copy_of && input < step->input_count;
             input++) {
            struct planted_plot plot = {slot, input, .result = output->tensor->count * 2 / 3};
            if (!is_small_and_finite(step->inputs[input], MOST_ELEMENTS) || !devise(planting, &plot)) continue;
            tried = true;
            if (plant_nan(planting, plot) && tally->nans++ == 0) sweep.ops_with_nan++;
            if (plant_overflow(planting, plot) && tally->overflows++ == 0) sweep.ops_with_overflow++;
        }
    }
    tally->executions += tried;
}

// Running the cases

// NOLINTBEGIN(readability-non-const-parameter): the observer's signature
static gdbg_status *observe_before(void *tracer, const struct execution *execution, bool *pause) {
    (void)pause;
    return tracer_before(tracer, MAIN_THREAD, execution);
}

static gdbg_status *observe_after(void *tracer, const struct execution *execution, bool *pause) {
    (void)pause;
    return tracer_after(tracer, MAIN_THREAD, execution);
}
// NOLINTEND(readability-non-const-parameter)

static gdbg_status *run_step(struct session *session, const struct case_step *step, const struct observer *observer) {
    AUTO(plan) plan = NULL;
    AUTO(run) run = NULL;
    TRY(step_plan_as_targets(session, step, &plan));
    TRY(run_new(plan, step->values.items, &run));
    return session_resume(session, run, observer, &(enum run_state){0});
}

static void try_case(const struct op_case *op_case) {
    SCOPED(script) script = {0};
    script_read(op_case, &script);
    if (!status_ok(model_link(script.model))) return;
    AUTO(session) session = NULL;
    AUTO(trace) trace = NULL;
    AUTO(tracer) tracer = NULL;
    AUTO_FREE uint8_t *watches = NULL;
    assert_ok(session_new(script.model, &(struct session_options){.threads = 1}, &session));
    assert_ok(trace_new(script.model, NULL, &trace));
    assert_ok(tracer_new(trace, session, &tracer));
    assert_ok(NEW(watches, script.model->nodes.count));
    memset(watches, WATCH_BEFORE | WATCH_AFTER, script.model->nodes.count);
    struct observer observer = {watches, observe_before, observe_after, tracer};
    for (size_t i = 0; i < script.steps.count; i++) status_free(run_step(session, &script.steps.items[i], &observer));
    for (size_t i = 0; i < trace->steps.count; i++) {
        SCOPED(planting) planting = {session_registry(session), trace->steps.items[i], op_case};
        try_execution(&planting);
    }
}

static void the_planted_element_is_named_through_every_op(void **state) {
    (void)state;
    SCOPED(case_list) cases = {0};
    struct path_list files = case_files(&sweep.arena);
    for (size_t i = 0; i < files.count; i++) case_list_read(&cases, files.items[i], scratch_path(""));
    for (size_t i = 0; i < cases.all.count; i++) try_case(&cases.all.items[i]);
    print_message("a NaN went through %zu ops, and an overflow was made in %zu\n", sweep.ops_with_nan,
                  sweep.ops_with_overflow);
    if (sweep.faults.size) {
        fputs(sweep.faults.data, stderr);
        fail();
    }
    assert_true(sweep.ops_with_nan >= LEAST_OPS_WITH_NAN);
    assert_true(sweep.ops_with_overflow >= LEAST_OPS_WITH_OVERFLOW);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_planted_element_is_named_through_every_op)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    text_free(&sweep.faults);
    strmap_free(&sweep.tallies);
    arena_free(&sweep.arena);
    return failures;
}
