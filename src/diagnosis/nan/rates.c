#include "src/diagnosis/nan/rates.h"

#include "base/clock.h"
#include "runtime/state/variable.h"
#include "runtime/tensor/convert.h"

#include <math.h>

enum { MOST_CANDIDATES = 16, MOST_UPDATES = 6, MOST_VISITED = 48 };

struct candidates {
    struct cure items[MOST_CANDIDATES];
    size_t count;
};

static bool is_written(const struct trace *trace, resource_id variable) {
    for (size_t i = 0; i < trace->variables.count; i++) {
        if (trace->variables.items[i]->variable == variable) return trace->variables.items[i]->step != NULL;
    }
    return false;
}

// A positive number that is fed, or a constant, or a variable that the run leaves alone.
static void offer(struct candidates *all, struct trace_value *value) {
    const gdbg_tensor *tensor = value_tensor(value);
    bool is_variable = value_is_version(value);
    if (!tensor || tensor->count != 1 || !dtype_is_float(tensor->dtype) || !(tensor_double_at(tensor, 0) > 0)) return;
    if (is_variable ? is_written(value->trace, value->variable)
                    : !value->step || (!value->step->fed && value->step->input_count))
        return;
    for (size_t i = 0; i < all->count; i++) {
        if (edge_equal(all->items[i].tensor, value->name)) return;
    }
    if (all->count < MOST_CANDIDATES)
        all->items[all->count++] = (struct cure){CURE_RATE,
                                                 .tensor = value->name,
                                                 .variable = value->variable,
                                                 .is_variable = is_variable,
                                                 .number = tensor_double_at(tensor, 0),
                                                 .first_run = 1};
}

// The nearest first.
static void gather_near(struct candidates *all, const struct trace_step *update) {
    const struct trace_step *queue[MOST_VISITED] = {update};
    for (size_t next = 0, count = 1; next < count; next++) {
        for (int i = 0; i < queue[next]->input_count; i++) {
            struct trace_value *input = queue[next]->inputs[i] ? value_nearest_source(queue[next]->inputs[i]) : NULL;
            if (!input) continue;
            offer(all, input);
            bool is_arithmetic = input->step && !input->version && node_family(input->step->node) == FAMILY_ELEMENTWISE;
            if (is_arithmetic && count < MOST_VISITED) queue[count++] = input->step;
        }
    }
}

// An optimizer updates its slots before the weight, so the last updates are the ones to look at.
static void gather(struct candidates *all, const struct trace *trace) {
    for (int scalars = 0; scalars <= 1 && !all->count; scalars++) {
        size_t updates = 0;
        for (size_t i = trace->steps.count; i-- > 0 && updates < MOST_UPDATES;) {
            const struct trace_step *step = trace->steps.items[i];
            const struct trace_value *written =
                step->output_count > step->node->output_count ? step->outputs[step->node->output_count] : NULL;
            if (!written || !written->shape || !dtype_is_float(value_dtype(written)) ||
                (written->shape->rank == 0) != scalars)
                continue;
            gather_near(all, step);
            updates++;
        }
    }
}

// The sum of the sizes of the first run's changes to each variable, by slot.
static gdbg_status *measure_updates(struct driver *driver, const struct waypoint *start, const struct cure *cure,
                                    double *sizes, size_t count) {
    TRY(waypoint_return(driver, start));
    const struct store *store = session_env(driver->session)->store;
    SCOPED(cure_trial) trial = {0};
    TRY(cure_begin(&trial, driver, cure));
    bool has_failed = false;
    TRY(experiment_run(&trial.experiment, &trial.listeners, &has_failed));
    for (size_t slot = 0; slot < count; slot++) {
        const struct object *before = store_snapshot_peek(session_snapshot_store(start->snapshot), slot);
        const gdbg_tensor *old =
            before && before->type == &variable_type ? tensor_fetched(((const struct variable *)before)->value) : NULL;
        const gdbg_tensor *new = has_failed ? NULL : variable_peek(store, store_id_at(store, slot));
        sizes[slot] = 0;
        if (!old || !new || old == new || old->count != new->count || !dtype_is_float(old->dtype)) continue;
        for (size_t i = 0; i < old->count; i++)
            sizes[slot] += fabs(tensor_double_at(new, i) - tensor_double_at(old, i));
    }
    return NULL;
}

gdbg_status *find_learning_rate(struct driver *driver, const struct trace *trace, double deadline, struct cure *out,
                                bool *found) {
    static const double least_share = 0.08, most_share = 0.12;
    struct candidates all = {0};
    gather(&all, trace);
    if (!all.count) return NULL;
    SCOPED(waypoint) start = {0};
    TRY(waypoint_take(driver, 1, &start));
    size_t count = store_slot_count(session_env(driver->session)->store), most = 0;
    AUTO_FREE double *plain = NULL;
    AUTO_FREE double *tried = NULL;
    TRY(NEW(plain, count));
    TRY(NEW(tried, count));
    TRY(measure_updates(driver, &start, NULL, plain, count));
    for (size_t i = 0; i < all.count && clock_seconds() < deadline; i++) {
        TRY(measure_updates(driver, &start, &all.items[i], tried, count));
        size_t scaled = 0;
        for (size_t slot = 0; slot < count; slot++)
            scaled += tried[slot] > least_share * plain[slot] && tried[slot] < most_share * plain[slot];
        // A constant of one weight's own scales that weight and a slot, which is as many as a model of two has.
        if (scaled < most + 1 && !(scaled && scaled == most && all.items[i].is_variable)) continue;
        most = scaled;
        *out = all.items[i];
        *found = true;
    }
    return NULL;
}
