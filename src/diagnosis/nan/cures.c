#include "src/diagnosis/nan/cures.h"

#include "base/clock.h"
#include "runtime/state/variable.h"
#include "runtime/tensor/convert.h"
#include "src/diagnosis/nan/rates.h"
#include "src/job/captured.h"
#include "src/replay/waypoint.h"

#include <math.h>

enum { LEAST_LATER_RUNS = 100 };

// Changing values

static gdbg_status *change_numbers(const struct cure *cure, gdbg_tensor **tensor) {
    if (!*tensor || !dtype_is_float((*tensor)->dtype)) return NULL;
    TRY(tensor_unshare(tensor));
    for (size_t i = 0; i < (*tensor)->count; i++) {
        double number = tensor_double_at(*tensor, i);
        if (cure->kind == CURE_RATE)
            set_number(*tensor, i, number / 10);
        else if (cure->keeps_sign ? fabs(number) < cure->number : number < cure->number)
            set_number(*tensor, i, cure->keeps_sign ? copysign(cure->number, number) : cure->number);
    }
    return tensor_seal(*tensor);
}

static gdbg_status *replace_row(const struct cure *cure, const struct event *event, int slot) {
    const struct job *job = driver_job(event->driver);
    const struct feed *feed = job_find_feed(job, (struct edge){event->node, slot});
    struct row_range rows = job_rows(job, event->driver->at.run);
    uint64_t row = (uint64_t)cure->row;
    if (!feed || !feed->batched || row < rows.first || row >= rows.first + rows.count) return NULL;
    AUTO(gdbg_tensor) original = tensor_retain(event->outputs[slot]);
    TRY(tensor_unshare(&event->outputs[slot]));
    size_t row_size = original->count / rows.count, neighbour = row ? row - 1 : 1;
    memory_copy(tensor_element(event->outputs[slot], (row - rows.first) * row_size),
                tensor_element(feed->value, neighbour * row_size), row_size * dtype_size(original->dtype));
    return tensor_seal(event->outputs[slot]);
}

static gdbg_status *apply_to_outputs(void *context, const struct event *event) {
    const struct cure *cure = context;
    if (cure->kind != CURE_ROW) return change_numbers(cure, &event->outputs[cure->tensor.slot]);
    for (int slot = 0; event->fed && slot < event->node->output_count; slot++) {
        if (event->outputs[slot]) TRY(replace_row(cure, event, slot));
    }
    return NULL;
}

gdbg_status *cure_begin(struct cure_trial *trial, struct driver *driver, const struct cure *cure) {
    experiment_begin(&trial->experiment, driver);
    TRY(NEW(trial->watches, session_model(driver->session)->nodes.count));
    if (!cure) return NULL;
    listeners_add(&trial->listeners, (struct listener){.watches = trial->watches,
                                                       .after = apply_to_outputs,
                                                       .context = (void *)cure,
                                                       .hears_all_threads = true});
    const struct job *job = driver_next_job(driver);
    for (size_t i = 0; cure->kind == CURE_ROW && i < job->feeds.count; i++)
        trial->watches[job->feeds.items[i].tensor.node->id] = WATCH_AFTER;
    if (cure->kind != CURE_ROW && !cure->is_variable) trial->watches[cure->tensor.node->id] = WATCH_AFTER;
    if (!cure->is_variable) return NULL;
    struct store *store = session_env(driver->session)->store;
    AUTO(gdbg_tensor) value = tensor_retain(variable_peek(store, cure->variable));
    TRY(change_numbers(cure, &value));
    return value ? variable_assign(store, cure->variable, value) : NULL;
}

void cure_trial_free(struct cure_trial *trial) {
    experiment_free(&trial->experiment);
    free(trial->watches);
}

// One trial

static size_t count_bad_variables(struct session *session) {
    const struct kernel_env *env = session_env(session);
    size_t count = 0;
    for (size_t i = 0; i < store_slot_count(env->store); i++) {
        gdbg_tensor *value = variable_peek(env->store, store_id_at(env->store, i));
        count += value && !tensor_is_finite(env->pool, value);
    }
    return count;
}

static bool has_bad_fetch(const struct driver *driver) {
    for (size_t i = 0; i < driver_job(driver)->fetches.count; i++) {
        if (!tensor_is_finite(session_env(driver->session)->pool, run_results(driver->run)[i])) return true;
    }
    return false;
}

// Well past the run that went wrong, since a lower rate may only put the fault off, and through all the rows. A job
// that changes nothing has no more to show than those.
static uint64_t last_run_to_try(const struct driver *driver, const struct cure *cure, uint64_t spoiled) {
    const struct job *job = timeline_job(&driver->timeline, spoiled);
    if (job->capture) return job->capture->run_count;
    uint64_t epoch_end = cure->first_run + MAX(job_epoch_size(job).runs, 1) - 1;
    uint64_t later = MAX(cure->kind == CURE_RATE ? spoiled : 0, LEAST_LATER_RUNS);
    return MAX(job_has_effects(job) ? spoiled + later : spoiled, epoch_end);
}

static gdbg_status *try_cure(const struct cure_query *query, struct cure cure, double deadline, struct cures *out) {
    struct driver *driver = query->driver;
    uint64_t spoiled = query->trace->last_run, last = last_run_to_try(driver, &cure, spoiled);
    TRY(driver_rewind(driver, cure.first_run));
    SCOPED(cure_trial) trial = {0};
    TRY(cure_begin(&trial, driver, &cure));
    size_t bad_at_first = count_bad_variables(driver->session);
    cure.last_run = cure.first_run - 1;
    while (cure.last_run < last && cure.outcome == CURE_HOLDS && clock_seconds() < deadline) {
        bool has_failed = false;
        TRY(experiment_run(&trial.experiment, &trial.listeners, &has_failed));
        if (has_failed && cure.last_run >= spoiled) break; // as at the end of the data
        cure.last_run++;
        if (has_failed || has_bad_fetch(driver) || count_bad_variables(driver->session) > bad_at_first)
            cure.outcome = CURE_FAILS;
    }
    if (cure.outcome == CURE_HOLDS && cure.last_run < spoiled) cure.outcome = CURE_OUT_OF_TIME;
    out->items[out->count++] = cure;
    return NULL;
}

// Which to try

// Where the trail does not reach the data, a batch's row may still show in the first axis of a tensor on it.
static bool guess_row(const struct cure_query *query, uint64_t run, int64_t *out) {
    const struct cause *cause = query->cause;
    struct row_range rows = job_rows(timeline_job(&query->driver->timeline, run), run);
    for (size_t i = 0; rows.count > 1 && i <= cause->trail.clues.count; i++) {
        struct element element = i ? cause->trail.clues.items[i - 1].element : cause->element;
        const gdbg_tensor *tensor = element.value->version ? NULL : value_tensor(element.value);
        if (!tensor || element.index >= tensor->count || !tensor->shape.rank ||
            (uint64_t)tensor->shape.dims[0] != rows.count)
            continue;
        *out = (int64_t)(rows.first + element.index / (tensor->count / rows.count));
        return true;
    }
    return false;
}

static gdbg_status *try_without_row(const struct cure_query *query, uint64_t born, double deadline, struct cures *out) {
    struct cure cure = {CURE_ROW, query->source->rows[0], .first_run = born};
    bool is_guess = query->source->row_count == 0;
    if (job_epoch_size(timeline_job(&query->driver->timeline, born)).rows < 2 || query->source->row_count > 1)
        return NULL;
    if (is_guess && !guess_row(query, born, &cure.row)) return NULL;
    TRY(try_cure(query, cure, deadline, out));
    out->count -= is_guess && out->items[out->count - 1].outcome != CURE_HOLDS; // nobody had advised it
    return NULL;
}

// The gradient of a root divides by the root, so it is what is under the root that is kept away from 0.
static bool find_floor(const struct cause *cause, struct cure *out) {
    const struct trace_step *step = cause->element.value->step;
    if (!step || step->fed || !cause->decisive.element.value || !cause->operands.exact ||
        !dtype_is_float(value_dtype(cause->decisive.element.value)))
        return false;
    bool is_root_gradient = node_math(step->node) == MATH_SQRT_GRADIENT;
    bool needs_positive =
        NODE_COMPUTES(step->node, MATH_LOG, MATH_XLOGY, MATH_SQRT, MATH_RSQRT, MATH_POWER) || is_root_gradient;
    if (cause->trait != TRAIT_ZERO && (cause->trait != TRAIT_NEGATIVE || !needs_positive)) return false;
    const struct trace_value *operand = value_nearest_source(cause->decisive.element.value);
    if (is_root_gradient) operand = operand->step && operand->step->input_count ? operand->step->inputs[0] : NULL;
    if (!operand || operand->version || !operand->step) return false;
    const struct node *forward = cause->forward;
    bool is_under_root =
        forward && forward->graph->model->dialect != DIALECT_TENSORFLOW && node_math(forward) == MATH_SQRT;
    *out = (struct cure){CURE_FLOOR, .tensor = is_under_root ? forward->inputs[0] : operand->name,
                         .keeps_sign = !needs_positive && !is_under_root,
                         .number = value_dtype(operand) == DT_FLOAT16 ? 1e-4 : 1e-7};
    return true;
}

gdbg_status *try_cures(const struct cure_query *query, struct cures *out) {
    const struct cause *cause = query->cause;
    const struct trace_step *step = cause->element.value->step;
    if (!step || step->run == 0 || query->driver->host) return NULL;
    double end = clock_seconds() + query->seconds;
    bool diverges = cause->trait == TRAIT_LARGE ? trail_large_variable(&cause->trail) || cause->trail.grows_in_loop
                                                : trail_large_variable(&cause->trail) != NULL;
    struct cure rate = {0}, floor = {0};
    bool has_rate = false, has_floor = find_floor(cause, &floor);
    if (diverges && step->run > 1)
        TRY(find_learning_rate(query->driver, cause->element.value->trace, end, &rate, &has_rate));
    // Each has its share of the time that is left.
    int left = 1 + has_rate + has_floor;
    if (!cause->trail.spans_rows && (!has_rate || query->source->row_count))
        TRY(try_without_row(query, step->run, clock_seconds() + (end - clock_seconds()) / left, out));
    floor.first_run = step->run;
    if (has_floor) TRY(try_cure(query, floor, clock_seconds() + (end - clock_seconds()) / (left - 1), out));
    // A rate that the program sets anew would undo the change.
    if (has_rate && rate.is_variable && job_ever_sets(driver_job(query->driver), rate.tensor.node)) return NULL;
    return has_rate ? try_cure(query, rate, end, out) : NULL;
}
