#include "src/precision/trials.h"

#include "base/clock.h"
#include "base/interrupt.h"
#include "runtime/graph/names.h"
#include "runtime/state/variable.h"
#include "runtime/tensor/convert.h"
#include "runtime/tensor/stats.h"
#include "src/job/find.h"

#include <inttypes.h>
#include <math.h>

#define SECONDS_BETWEEN_PROGRESS 0.3

void trials_free(struct trials *trials) {
    const struct notifier *notifier = trials->precision->debugger->notifier;
    if (trials->shows_progress) notifier->progress(notifier->context, NULL);
    stakes_free(&trials->stakes);
    training_free(&trials->training);
    free(trials->roles);
    free(trials->places);
    free(trials->sketches.items);
}

static void show_progress(struct trials *trials, uint64_t run, uint64_t executions) {
    const struct precision *precision = trials->precision;
    double now = clock_seconds();
    if (trials->progress_due == 0) trials->progress_due = now + SECONDS_BETWEEN_PROGRESS;
    if (now < trials->progress_due) return;
    trials->progress_due = now + SECONDS_BETWEEN_PROGRESS;
    SCOPED(text) line = {0};
    if (precision->trial_count)
        text_printf(&line, "trial %zu, with %zu nodes in %s (%.0f%%)", precision->trial_count, precision->kept_count,
                    dtype_name(precision->wide), 100.0 * MIN((double)executions / (double)trials->executions, 1));
    else
        text_printf(&line, "trying each node in %s: %zu so far", dtype_name(precision->narrow), precision->nodes.count);
    if (precision->runs > 1) text_printf(&line, ", run %" PRIu64 " of %" PRIu64, run, precision->runs);
    trials->shows_progress = true;
    precision->debugger->notifier->progress(precision->debugger->notifier->context, text_string(&line));
}

// Doing the job

static enum result_kind kind_of_fetch(const struct trials *trials, const struct named_tensor *fetch) {
    struct edge tensor = {0};
    bool is_known =
        trials->stakes.marks && status_ok(model_find_tensor(trials->precision->debugger->model, fetch->name, &tensor));
    return is_known ? stakes_of_fetch(&trials->stakes, tensor) : RESULT_OUTPUT;
}

static gdbg_status *add_variables(const struct trials *trials, const struct twin *twin, struct job_results *out) {
    const node_list *nodes = &twin->debugger->model->main.nodes;
    for (size_t i = 0; i < nodes->count; i++) {
        const struct node *node = nodes->items[i];
        if (!node_is_variable(node) || node->defect) continue;
        struct job_result result = {node->name, stakes_of_variable(&trials->stakes, node)};
        TRY(variable_value(twin->session, twin->nodes[node->id], &result.value));
        TRY(variable_value(twin->debugger->session, node, &result.origin));
        if (!result.value || !dtype_is_float(result.value->dtype)) continue;
        if (result.origin && !shape_equal(&result.origin->shape, &result.value->shape)) result.origin = NULL;
        TRY(job_results_add(out, result));
    }
    return NULL;
}

// What the listeners of both kinds have.
struct twin_watch {
    struct trials *trials;
    struct twin *twin;
    uint64_t run, executions;
    int failed_at; // a node id, or -1
};

static gdbg_status *do_job(struct twin_watch *watch, const struct observer *observer, struct job_results *out) {
    bool writes = false;
    TRY(twin_start(watch->twin));
    for (watch->run = 1; watch->run <= watch->trials->precision->runs; watch->run++) {
        SCOPED(named_tensors) fetched = {0};
        TRY(twin_run(watch->twin, watch->run, observer, &fetched, &watch->failed_at));
        writes |= plan_effects(job_of_run(watch->twin->job, watch->run)->plan) & EFFECT_WRITES_VARIABLE;
        for (const struct named_tensor *fetch = fetched.list.items;
             fetch && fetch < fetched.list.items + fetched.list.count; fetch++) {
            TRY(job_results_add(
                out, (struct job_result){fetch->name, kind_of_fetch(watch->trials, fetch), watch->run, fetch->tensor}));
        }
    }
    return writes ? add_variables(watch->trials, watch->twin, out) : NULL;
}

// Spread evenly, but in step with no axis.
static void take_samples(const gdbg_tensor *tensor, double *out) {
    const double golden = 0.6180339887498949;
    for (size_t i = 0; i < SKETCH_SIZE; i++) {
        bool is_there = i < tensor->count && dtype_is_numeric(tensor->dtype);
        size_t index = tensor->count <= SKETCH_SIZE ? i : (size_t)(fmod((double)i * golden, 1) * (double)tensor->count);
        out[i] = is_there ? tensor_double_at(tensor, index) : 0;
    }
}

static bool is_finite(const struct twin_watch *watch, gdbg_tensor *tensor) {
    return !dtype_is_float(tensor->dtype) || tensor_is_finite(session_env(watch->twin->session)->pool, tensor);
}

// The reference

struct reference_watch {
    struct twin_watch common;
    const struct twin *narrow;
    VEC(gdbg_tensor *) inputs, narrow_inputs; // of the node that is running; the second are borrowed
};

static void drop_inputs(struct reference_watch *watch) {
    while (watch->inputs.count) tensor_release(watch->inputs.items[--watch->inputs.count]);
    watch->narrow_inputs.count = 0;
}

static void reference_watch_free(struct reference_watch *watch) {
    drop_inputs(watch);
    free(watch->inputs.items);
    free(watch->narrow_inputs.items);
}

// A weight is converted once, for all trials.
static gdbg_tensor *converted_constant(const struct precision *precision, struct edge source,
                                       const gdbg_tensor *value) {
    enum { LONGEST_CHAIN = 4 };
    const struct node *node = source.node;
    for (int i = 0; i < LONGEST_CHAIN && node_flow(node) == FLOW_IDENTITY && node->input_count; i++)
        node = node->inputs[0].node;
    gdbg_tensor *converted = precision->constants[node->id];
    return converted && node_attr(node, "value")->tensors[0].stored == value ? converted : NULL;
}

static const struct node *original_of(const struct twin_watch *watch, const struct node *node) {
    return watch->twin->debugger->model->nodes.items[watch->twin->origins[node->id]];
}

static gdbg_status *hold_inputs(void *context, const struct execution *execution, bool *pause) {
    *pause = false;
    struct reference_watch *watch = context;
    const struct node *original = original_of(&watch->common, execution->node);
    drop_inputs(watch);
    for (int i = 0; !execution->fed && i < execution->node->input_count; i++) {
        gdbg_tensor *value = run_input(execution->run, i);
        if (value) value = run_dereference(execution->run, value);
        if (!value) return NULL;
        TRY(VEC_PUSH(&watch->inputs, value));
        tensor_retain(value);
        TRY(VEC_PUSH(&watch->narrow_inputs,
                     converted_constant(watch->common.trials->precision, original->inputs[i], value)));
    }
    return NULL;
}

static double work_of(const struct execution *execution, gdbg_tensor *const *inputs) {
    enum { FOR_A_NODE = 300, PRODUCTS_FOR_ONE = 16 };
    const struct node *node = execution->node;
    double work = FOR_A_NODE + (double)execution->outputs[0]->count;
    for (int i = 0; i < node->input_count; i++) work += (double)inputs[i]->count;
    if (!node_is_product(node) || node->input_count < 2) return work;
    double sizes = (double)inputs[0]->count * (double)inputs[1]->count * (double)execution->outputs[0]->count;
    return work + sqrt(sizes) / PRODUCTS_FOR_ONE;
}

static gdbg_status *find_place(struct trials *trials, const struct node *node, int *out) {
    struct precision *precision = trials->precision;
    if (trials->places[node->id] < 0) {
        TRY(VEC_PUSH(&trials->sketches, (struct node_sketch){.was_finite = true}));
        TRY(VEC_PUSH(&precision->nodes, (struct precision_node){node}));
        trials->places[node->id] = (int)precision->nodes.count - 1;
    }
    *out = trials->places[node->id];
    return NULL;
}

static gdbg_status *try_alone(const struct reference_watch *watch, const struct execution *execution,
                              struct precision_node *known) {
    const struct trials *trials = watch->common.trials;
    const struct precision *precision = trials->precision;
    int id = known->node->id;
    struct lone_execution lone = {&precision->registry,
                                  session_env(watch->common.twin->session),
                                  execution->node,
                                  watch->narrow->nodes[id],
                                  trials->roles[id] == FLOAT_ROUNDS ? precision->dtype : DT_INVALID,
                                  watch->inputs.items,
                                  execution->outputs,
                                  watch->narrow_inputs.items};
    struct lone_result result = {0};
    TRY(lone_execution_try(&lone, precision->lone_limit, &result));
    known->largest = MAX(known->largest, result.largest);
    if (known->run && result.deviation.error <= known->alone.deviation.error) return NULL;
    known->alone = result;
    known->run = watch->common.run;
    known->iteration = run_iteration(execution->run);
    known->fails = result.deviation.error > precision->lone_limit;
    return NULL;
}

static gdbg_status *study_execution(void *context, const struct execution *execution, bool *pause) {
    *pause = false;
    struct reference_watch *watch = context;
    struct trials *trials = watch->common.trials;
    const struct node *node = original_of(&watch->common, execution->node);
    if (execution->fed || watch->inputs.count != (size_t)node->input_count || !node->output_count) return NULL;
    int place = 0;
    TRY(find_place(trials, node, &place));
    if (!trials->precision->nodes.items[place].fails)
        TRY(try_alone(watch, execution, &trials->precision->nodes.items[place]));
    trials->precision->nodes.items[place].executions++;
    struct node_sketch *sketch = &trials->sketches.items[place];
    take_samples(execution->outputs[0], sketch->samples);
    sketch->was_finite &= is_finite(&watch->common, execution->outputs[0]);
    trials->work += work_of(execution, watch->inputs.items);
    drop_inputs(watch);
    show_progress(trials, watch->common.run, ++trials->executions);
    return NULL;
}

static bool is_out_of_our_hands(const gdbg_status *status) {
    return status->code == GDBG_RESOURCE_EXHAUSTED || interrupt_caused(status);
}

// Whether a gradient is only noise shows in a run with more digits, or for a shadow run in the model as it is.
static gdbg_status *find_noise(struct trials *trials) {
    struct precision *precision = trials->precision;
    struct job_results *reference = &precision->reference;
    size_t first = 0;
    while (first < reference->list.count && !result_is_learning(&reference->list.items[first])) first++;
    if (first == reference->list.count) return NULL;
    struct retyping widest = {{DT_FLOAT64, .registry = &precision->registry}};
    AUTO(twin) twin = NULL;
    SCOPED(job_results) other = {0};
    TRY(twin_new(precision->debugger, precision->is_shadow ? NULL : &widest, true, &twin));
    AUTO(gdbg_status) failure = do_job(&(struct twin_watch){trials, twin}, NULL, &other);
    if (failure) return is_out_of_our_hands(failure) ? STEAL(failure) : NULL;
    job_results_find_noise(reference, precision->is_shadow ? &other : reference,
                           precision->is_shadow ? reference : &other);
    return NULL;
}

static gdbg_status *list_lacking(struct trials *trials, const struct twin *twin) {
    const struct model *model = trials->precision->debugger->model;
    for (size_t id = 0; id < model->nodes.count; id++) {
        bool runs = false;
        for (const struct job *job = twin->job; job; job = job->next_kind)
            runs |= job->plan && plan_includes(job->plan, twin->nodes[id]);
        if (runs && trials->roles[id] == FLOAT_LACKS)
            TRY(VEC_PUSH(&trials->precision->lacking, model->nodes.items[id]));
    }
    return NULL;
}

gdbg_status *trials_run_reference(struct trials *trials, const bool *eligible) {
    enum { FOR_A_SESSION = 300000, FOR_COPYING_A_NODE = 1000 };
    struct precision *precision = trials->precision;
    const struct model *model = precision->debugger->model;
    TRY(NEW(trials->places, model->nodes.count));
    for (size_t id = 0; id < model->nodes.count; id++) trials->places[id] = -1;
    trials->work = FOR_A_SESSION + FOR_COPYING_A_NODE * (double)model->nodes.count;

    struct retyping all = {{precision->dtype, true, &precision->registry}, eligible, .constants = precision->constants};
    AUTO(twin) retyped = NULL;
    AUTO(twin) plain = NULL;
    TRY(twin_new(precision->debugger, &all, true, &retyped));
    TRY(twin_new(precision->debugger, NULL, true, &plain));
    struct twin *wide = precision->is_shadow ? retyped : plain;
    SCOPED(reference_watch) watch = {{trials, wide}, precision->is_shadow ? plain : retyped};
    AUTO_FREE uint8_t *watches = NULL;
    TRY(NEW(watches, wide->model->nodes.count));
    for (size_t id = 0; id < model->nodes.count; id++)
        watches[wide->nodes[id]->id] = eligible[id] ? WATCH_BEFORE | WATCH_AFTER : 0;
    gdbg_status *failure =
        do_job(&watch.common, &(struct observer){watches, hold_inputs, study_execution, &watch}, &precision->reference);
    precision->run_has_failed = failure && !interrupt_caused(failure);
    TRY(failure);
    TRY(list_lacking(trials, wide));
    return find_noise(trials);
}

// Mixed models

struct mixed_watch {
    struct twin_watch common;
    const bool *known;
    double *drifts;   // by place: how far the samples of its last execution are off
    int first_broken; // the place of the first node that is not finite as it should be, or -1
};

static double drift_of(const struct node_sketch *sketch, const gdbg_tensor *value) {
    double samples[SKETCH_SIZE], largest = 0, widest = 0;
    take_samples(value, samples);
    for (size_t i = 0; i < SKETCH_SIZE; i++) {
        if (!isfinite(sketch->samples[i])) continue;
        largest = fmax(largest, fabs(sketch->samples[i]));
        widest = fmax(widest, fabs(sketch->samples[i] - samples[i]));
    }
    return largest > 0 ? widest / largest : 0;
}

static gdbg_status *follow_execution(void *context, const struct execution *execution, bool *pause) {
    enum { TIMES_AS_LONG = 4, MORE_EXECUTIONS = 10000 }; // than the reference, after which a loop is taken to be stuck
    *pause = false;
    struct mixed_watch *watch = context;
    struct trials *trials = watch->common.trials;
    if (execution->fed) return NULL;
    if (++watch->common.executions > TIMES_AS_LONG * trials->executions + MORE_EXECUTIONS) {
        return status_new(GDBG_ABORTED, "a loop was given up, after over %d times as many steps as in %s",
                          TIMES_AS_LONG, dtype_name(trials->precision->wide));
    }
    int place = trials->places[original_of(&watch->common, execution->node)->id];
    const struct node_sketch *sketch = &trials->sketches.items[place];
    gdbg_tensor *value = execution->outputs[0];
    if (watch->first_broken < 0 && !watch->known[place] && sketch->was_finite && !is_finite(&watch->common, value))
        watch->first_broken = place;
    watch->drifts[place] = drift_of(sketch, value);
    show_progress(trials, watch->common.run, watch->common.executions);
    return NULL;
}

// An error seldom grows on its way to an output, so the node where it starts is at least about as far off.
static int find_departure(const struct mixed_watch *watch, const struct judgement *judgement) {
    const struct trials *trials = watch->common.trials;
    const struct precision *precision = trials->precision;
    double error = judgement->failure || !judgement->output.failures ? 1 : MIN(judgement->output.error, 1);
    if (watch->first_broken >= 0) return watch->first_broken;
    for (size_t place = 0; place < precision->nodes.count; place++) {
        if (!watch->known[place] && watch->drifts[place] > error / 4) return (int)place;
    }
    return watch->common.failed_at >= 0 ? trials->places[watch->common.failed_at] : -1;
}

gdbg_status *trials_run_mixed(struct trials *trials, const bool *known, struct mixed_trial *out) {
    struct precision *precision = trials->precision;
    AUTO(twin) twin = NULL;
    AUTO_FREE uint8_t *watches = NULL;
    AUTO_FREE double *drifts = NULL;
    precision->trial_count++;
    TRY(precision_mix(precision, &twin));
    TRY(NEW(watches, twin->model->nodes.count));
    TRY(NEW(drifts, precision->nodes.count));
    for (size_t i = 0; i < precision->nodes.count; i++)
        watches[twin->nodes[precision->nodes.items[i].node->id]->id] = WATCH_AFTER;
    struct mixed_watch watch = {{trials, twin, .failed_at = -1}, known, drifts, -1};
    SCOPED(job_results) results = {0};
    AUTO(gdbg_status) failure =
        do_job(&watch.common, &(struct observer){watches, .after = follow_execution, &watch}, &results);
    if (failure && is_out_of_our_hands(failure)) return STEAL(failure);
    *out = (struct mixed_trial){0};
    if (failure) {
        const char *node = failure->details[STATUS_NODE];
        TRY(ALLOCATED(out->judgement.failure = arena_printf(&precision->arena, "%s%s%s", node ? node : "",
                                                            node ? ": " : "", failure->message)));
    } else {
        out->judgement = job_results_judge(&precision->reference, &results, precision->tolerance);
    }
    out->breaks = watch.first_broken >= 0;
    out->departure = find_departure(&watch, &out->judgement);
    return NULL;
}
