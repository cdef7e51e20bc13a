#include "src/precision/precision.h"

#include "runtime/tensor/stats.h"
#include "src/precision/search.h"
#include "src/training/optimizer.h"

#include <inttypes.h>

void precision_free(struct precision *precision) {
    for (size_t id = 0; precision->constants && id < precision->debugger->model->nodes.count; id++)
        tensor_release(precision->constants[id]);
    free(precision->constants);
    free(precision->nodes.items);
    free(precision->lacking.items);
    job_results_free(&precision->reference);
    kernel_registry_free(&precision->registry);
    arena_free(&precision->arena);
}

gdbg_status *precision_mix(const struct precision *precision, struct twin **out) {
    if (precision->is_shadow && !precision->kept_count && !precision->widens_variables)
        return twin_new(precision->debugger, NULL, false, out);
    AUTO_FREE bool *chosen = NULL;
    TRY(NEW(chosen, precision->debugger->model->nodes.count));
    for (size_t i = 0; i < precision->nodes.count; i++)
        chosen[precision->nodes.items[i].node->id] = precision->nodes.items[i].is_kept == precision->is_shadow;
    struct retyping retyping = {{precision->dtype, true, &precision->registry},
                                chosen,
                                .spares_variables = !precision->widens_variables,
                                .constants = precision->constants};
    return twin_new(precision->debugger, &retyping, false, out);
}

// The two types

// The narrowest of the node's floats that are not of `dtype`, or DT_INVALID.
static enum dtype other_type(const struct node *node, enum dtype dtype) {
    enum dtype found = DT_INVALID;
    for (int i = 0; i < node->input_count + node->output_count; i++) {
        enum dtype own =
            i < node->input_count ? node->input_ports[i].dtype : node->outputs[i - node->input_count].dtype;
        if (dtype_can_be_retyped(own) && own != dtype && (!found || dtype_size(own) < dtype_size(found))) found = own;
    }
    return found;
}

// It is a shadow run if the model computes anything in a smaller type. Only the nodes on that side of `dtype` change.
static void choose_types(struct precision *precision, const uint8_t *roles, bool *eligible) {
    const struct model *model = precision->debugger->model;
    size_t counts[DT_COUNT] = {0}, size = dtype_size(precision->dtype);
    for (size_t id = 0; id < model->nodes.count; id++) {
        enum dtype own =
            roles[id] >= FLOAT_COMPUTES ? other_type(model->nodes.items[id], precision->dtype) : DT_INVALID;
        precision->is_shadow |= own && dtype_size(own) < size;
    }
    enum dtype commonest = DT_INVALID;
    for (size_t id = 0; id < model->nodes.count; id++) {
        enum dtype own = other_type(model->nodes.items[id], precision->dtype);
        eligible[id] = (roles[id] == FLOAT_COMPUTES || (roles[id] == FLOAT_ROUNDS && !precision->is_shadow)) &&
                       (dtype_size(own) < size) == precision->is_shadow;
        if (eligible[id] && ++counts[own] > counts[commonest]) commonest = own;
    }
    precision->wide = precision->is_shadow ? precision->dtype : commonest;
    precision->narrow = precision->is_shadow ? commonest : precision->dtype;
}

// A graph that could train may be used only to predict.
static gdbg_status *find_training(struct trials *trials) {
    const struct debugger *debugger = trials->precision->debugger;
    const struct model *model = debugger->model;
    AUTO_FREE bool *included = NULL;
    TRY(NEW(included, model->nodes.count));
    for (struct job *job = timeline_whole_job(&debugger->driver.timeline, 1); job; job = job->next_kind) {
        TRY(job_plan(job, debugger->session, debugger->notifier));
        for (size_t id = 0; id < model->nodes.count; id++)
            included[id] |= plan_includes(job->plan, model->nodes.items[id]);
    }
    TRY(training_find(model, included, &trials->training));
    return stakes_find(&trials->training, &trials->stakes);
}

static gdbg_status *spare_optimizer(const struct trials *trials, bool *eligible) {
    size_t count = trials->precision->debugger->model->nodes.count;
    AUTO_FREE bool *is_optimizer = NULL;
    TRY(NEW(is_optimizer, count));
    TRY(optimizer_find_nodes(&trials->training, is_optimizer));
    for (size_t id = 0; id < count; id++) eligible[id] &= !is_optimizer[id];
    return NULL;
}

// What a sound model of some depth stays within.
static double usual_tolerance(enum dtype narrow) {
    return narrow == DT_BFLOAT16 ? 0.08 : narrow == DT_FLOAT16 ? 0.02 : 0.001;
}

// Checks

static gdbg_status *nothing_to_change(const struct precision *precision) {
    const struct model *model = precision->debugger->model;
    const char *name = dtype_name(precision->dtype);
    bool has_it = false;
    for (size_t id = 0; id < model->nodes.count; id++) {
        const struct node *node = model->nodes.items[id];
        has_it |= node->input_count && node->output_count && node->outputs[0].dtype == precision->dtype;
    }
    if (!has_it)
        return INVALID("the job does no float arithmetic, outside pipelines and optimizers, to try in %s", name);
    gdbg_status *error = INVALID("whatever the job computes in floats is in %s already", name);
    if (precision->dtype == DT_FLOAT64) return error;
    return status_append(error, ". To see what it loses by that: `--dtype %s`",
                         precision->dtype == DT_FLOAT32 ? "float64" : "float32");
}

static gdbg_status *check_reference(const struct precision *precision) {
    const struct job_results *reference = &precision->reference;
    if (!precision->nodes.count) return nothing_to_change(precision);
    if (!reference->list.count)
        return INVALID(
            "the job has no result to judge: it fetches no tensor and changes no variable. Give `--fetch T`");
    for (size_t i = 0; i < reference->list.count; i++) {
        const struct job_result *result = &reference->list.items[i];
        struct tensor_stats stats = {0};
        if (dtype_is_float(result->value->dtype)) tensor_measure(NULL, result->value, &stats);
        if (!stats.nan) continue;
        return status_new(GDBG_FAILED_PRECONDITION,
                          "'%s' has NaN even in %s, so there is no right answer to compare with. `gdbg why` finds the "
                          "cause",
                          result->name, dtype_name(precision->wide));
    }
    return NULL;
}

// A job that changes state drifts off by itself, in any type, so one run of it says most.
static gdbg_status *count_runs(struct precision *precision) {
    const struct debugger *debugger = precision->debugger;
    struct job *job = timeline_whole_job(&debugger->driver.timeline, 1);
    gdbg_status *failure = job_plan(job, debugger->session, debugger->notifier);
    precision->run_has_failed = failure != NULL;
    TRY(failure);
    bool trains = plan_effects(job->plan) & EFFECT_WRITES_VARIABLE;
    precision->runs = debugger->options->runs ? debugger_planned_runs(debugger) : trains ? 1 : job_period(job);
    struct epoch_size epoch = job_epoch_size(job);
    struct row_range last = job_rows(job, MIN(precision->runs, epoch.runs));
    precision->rows = last.first + last.count;
    precision->all_rows = epoch.rows;
    for (size_t i = 0; i < job->feeds.count; i++) precision->has_made_up_inputs |= job->feeds.items[i].is_filler;
    return NULL;
}

gdbg_status *precision_analyse(struct precision *precision) {
    const struct model *model = precision->debugger->model;
    SCOPED(trials) trials = {precision};
    AUTO_FREE bool *eligible = NULL;
    TRY(count_runs(precision));
    TRY(kernel_registry_init(&precision->registry));
    TRY(NEW(precision->constants, model->nodes.count));
    TRY(NEW(trials.roles, model->nodes.count));
    TRY(NEW(eligible, model->nodes.count));
    TRY(float_roles_find(model, &(struct float_target){precision->dtype, true, &precision->registry}, trials.roles));
    choose_types(precision, trials.roles, eligible);
    if (!precision->wide || !precision->narrow) return nothing_to_change(precision);
    TRY(find_training(&trials));
    if (!precision->is_shadow) TRY(spare_optimizer(&trials, eligible));
    if (precision->tolerance < 0) precision->tolerance = usual_tolerance(precision->narrow);
    precision->lone_limit = dtype_size(precision->narrow) > 2 ? usual_tolerance(precision->narrow) : 0.1;

    TRY(trials_run_reference(&trials, eligible));
    TRY(check_reference(precision));
    for (size_t id = 0; id < model->nodes.count; id++) precision->idle_count += eligible[id] && trials.places[id] < 0;
    return search_for_kept_nodes(&trials);
}
