#include "src/debugger/assign.h"

#include "runtime/graph/names.h"
#include "runtime/graph/node_traits.h"
#include "runtime/state/variable.h"
#include "runtime/tensor/strided.h"
#include "src/debugger/inject.h"
#include "src/debugger/lookup.h"
#include "src/debugger/moving.h"
#include "src/job/find.h"
#include "src/job/graph_hints.h"
#include "src/job/inner_tensors.h"
#include "src/values/value.h"

#include <inttypes.h>

static gdbg_status *find_target(const struct debugger *debugger, const char *name, struct edge *out) {
    const struct node *node = find_variable(debugger->model, name);
    if (node) {
        *out = (struct edge){node, 0};
        return NULL;
    }
    TRY(job_find_tensor(driver_next_job(&debugger->driver), debugger->model, name, out));
    node = out->node;
    if (node_is_model_input(node) || (node_flow(node) == FLOW_CONSTANT && !node->defect)) return NULL;
    return INVALID("'%s' is computed by %s in each run, so it is no variable; `feed` replaces it in all runs, and "
                   "`inject` in a paused one",
                   name, node->op->name);
}

// In `set w `w` / 2`, w is what it is now, and not what the last run saw.
static gdbg_status *read_present(void *context, const char *name, gdbg_tensor **out) {
    struct debugger *debugger = context;
    const struct node *node = find_variable(debugger->model, name);
    if (!node) node = find_constant(debugger->model, name);
    struct edge input = graph_find(&debugger->model->main, bytes_of(name));
    if (!node && input.node && input.slot <= 0 && !driver_in_run(&debugger->driver) &&
        job_find_feed(driver_next_job(&debugger->driver), (struct edge){input.node, 0}))
        node = input.node;
    if (!node) return lookup_scope(debugger).tensor(debugger, name, out);
    SCOPED(found_value) found = {0};
    TRY(lookup_standing_value(debugger, node, &found));
    return found_value_read(&found, out);
}

// Casts the value, and stretches it to the target's shape as NumPy's assignment does.
static gdbg_status *fit(struct debugger *debugger, struct edge target, gdbg_tensor *value, gdbg_tensor **out) {
    const struct node *node = target.node;
    SCOPED(found_value) old = {0};
    TRY(lookup_standing_value(debugger, node, &old));
    bool is_variable = node_is_variable(node);
    enum dtype dtype = old.value ? old.value->dtype : is_variable ? attr_type(node, "dtype") : edge_dtype(target);
    struct shape shape = old.value     ? old.value->shape
                         : is_variable ? *attr_shape(node, "shape")
                                       : declared_shape(target);
    AUTO(gdbg_tensor) cast = NULL;
    TRY(status_prefix(value_cast(value, dtype == DT_INVALID ? value->dtype : dtype, &cast), "'%s'", node->name));
    struct shape stretched = {0};
    if (shape_compatible(&shape, &value->shape)) {
        *out = STEAL(cast);
        return NULL;
    }
    if (shape_is_known(&shape) && status_ok(shape_broadcast(&shape, &value->shape, &stretched)) &&
        shape_equal(&stretched, &shape))
        return tensor_broadcast(debugger_pool(debugger), cast, &shape, out);
    return INVALID("'%s' has shape %s, and the value has %s", node->name, SHAPE_TEXT(&shape),
                   SHAPE_TEXT(&value->shape));
}

static gdbg_status *set_between_runs(struct debugger *debugger, const struct node *variable, gdbg_tensor *value) {
    struct driver *driver = &debugger->driver;
    if (driver->needs_rewind) TRY(driver_rewind(driver, driver->at.run + 1));
    struct store *store = session_env(debugger->session)->store;
    struct edit edit = {EDIT_VARIABLE, {driver->at.run, .thread = MAIN_THREAD}, .value = value};
    TRY(variable_slot(store, variable, &edit.variable));
    TRY(timeline_add_edit(&driver->timeline, edit));
    debugger_forget_future(debugger);
    return variable_assign(store, edit.variable, value);
}

static gdbg_status *feed_from_next_run(struct debugger *debugger, struct edge tensor, gdbg_tensor *value) {
    struct driver *driver = &debugger->driver;
    struct job *next = timeline_whole_job(&driver->timeline, driver->at.run + 1);
    AUTO(job) copy = NULL;
    if (driver->furthest) TRY(job_copy(next, &copy)); // one that has run belongs to the history
    for (struct job *kind = copy ? copy : next; kind; kind = kind->next_kind)
        TRY(job_feed_as(kind, (struct feed){tensor, value}));
    debugger->fidelity.is_altered = true;
    debugger_forget_future(debugger);
    return copy ? timeline_set_job(&driver->timeline, driver->at.run + 1, STEAL(copy)) : NULL;
}

static gdbg_status *assign(struct debugger *debugger, struct edge target, gdbg_tensor *value, struct text *outcome) {
    const struct node *node = target.node;
    bool in_run = driver_in_run(&debugger->driver), is_variable = node_is_variable(node);
    if (debugger->driver.host && !(in_run && is_variable)) {
        return status_new(GDBG_FAILED_PRECONDITION,
                          "the program has its variables to itself between runs, and chooses its own feeds; "
                          "`invoke_stepper` pauses a run, in which `set` and `inject` work");
    }
    if (is_variable && in_run) return debugger_inject(debugger, node->name, value, outcome);
    if (is_variable) {
        text_printf(outcome, "The variable %s has the new value.", node->name);
        return set_between_runs(debugger, node, value);
    }
    SCOPED(text) name = {0};
    tensor_write_name(target, &name);
    TRY(text_status(&name));
    in_run = in_run && plan_includes(driver_job(&debugger->driver)->plan, node);
    if (in_run) TRY(debugger_inject(debugger, name.data, value, outcome));
    if (in_run)
        text_add(outcome, " It keeps that value in the runs to come.");
    else
        text_printf(outcome, "From the next run on, %s%s has the new value.", EDGE_ARGS(target));
    return feed_from_next_run(debugger, target, value);
}

gdbg_status *debugger_set(struct debugger *debugger, const char *name, const char *expression, struct edge *target,
                          struct text *outcome) {
    TRY(find_target(debugger, name, target));
    AUTO(expr) expr = NULL;
    TRY(expr_parse(expression, NULL, &expr));
    AUTO(gdbg_tensor) value = NULL;
    AUTO(gdbg_tensor) fitted = NULL;
    TRY(expr_evaluate(expr, &(struct expr_scope){read_present, NULL, debugger, debugger_pool(debugger)}, &value));
    TRY(fit(debugger, *target, value, &fitted));
    uint64_t run = debugger->driver.at.run, furthest = debugger->driver.furthest;
    TRY(assign(debugger, *target, fitted, outcome));
    if (furthest > run + 1) text_printf(outcome, " Runs %" PRIu64 " to %" PRIu64 " are forgotten.", run + 1, furthest);
    return NULL;
}

static gdbg_status *set_from_option(struct debugger *debugger, const char *assignment) {
    const char *equals = find_equals_after_name(debugger->model, assignment);
    if (!equals) return INVALID("it takes VARIABLE=EXPRESSION, not '%s'", assignment);
    AUTO_FREE char *name = memory_string((struct bytes){assignment, (size_t)(equals - assignment)});
    TRY(ALLOCATED(name));
    if (debugger->options->skips_unknown_feeds && !model_has_name(debugger->model, name)) {
        notify(debugger->notifier, "--set: %s has no '%s', and stays as it is.", debugger->model->path, name);
        return NULL;
    }
    SCOPED(text) outcome = {0};
    return debugger_set(debugger, name, equals + 1, &(struct edge){0}, &outcome);
}

gdbg_status *debugger_set_from_options(struct debugger *debugger) {
    const string_list *sets = &debugger->options->sets;
    for (size_t i = 0; i < sets->count; i++) TRY(status_prefix(set_from_option(debugger, sets->items[i]), "--set"));
    return NULL;
}
