// `inject`: records an edit in the timeline and replays up to where the user is, so that an injection behind the
// current node works like one ahead of it.
#include "src/debugger/inject.h"

#include "runtime/graph/names.h"
#include "runtime/graph/node_traits.h"
#include "runtime/state/variable.h"
#include "src/debugger/moving.h"
#include "src/job/find.h"
#include "src/job/graph_hints.h"
#include "src/values/value.h"

#include <inttypes.h>

// One execution of the tensor in the current run.
struct seen_execution {
    bool seen;
    struct mark mark;
    size_t depth;
    int64_t iteration;
    enum dtype dtype;
    struct shape shape;
};

struct injection_probe {
    const node_list *nodes;
    int slot;
    struct mark here;
    bool passed; // the replay is beyond `here`
    struct seen_execution behind, ahead;
};

static gdbg_status *sight(void *context, const struct event *event) {
    struct injection_probe *probe = context;
    gdbg_tensor *output = probe->slot < event->node->output_count ? event->outputs[probe->slot] : NULL;
    const gdbg_tensor *value = output ? run_dereference(event->run, output) : NULL;
    if (!value || probe->ahead.seen) return NULL;
    *(probe->passed ? &probe->ahead : &probe->behind) = (struct seen_execution){
        true, event_mark(event), run_depth(event->run), run_iteration(event->run), value->dtype, value->shape};
    if (probe->passed) driver_stop(event->driver);
    return NULL;
}

// Whether the execution belongs to the calls and loop passes that the run is in now.
static bool is_current(const struct seen_execution *sighting, const struct driver *driver) {
    const struct run *run = driver_current_run(driver);
    return sighting->seen && sighting->mark.thread == driver->at.thread && sighting->depth <= run_depth(run) &&
           path_hash(run, sighting->depth) == sighting->mark.path;
}

// Finds the tensor's last execution and, unless that is the one meant, its next. A failure ahead only ends the search.
static gdbg_status *look_around(struct driver *driver, void *context) {
    struct injection_probe *probe = context;
    AUTO_FREE uint8_t *watches = NULL;
    TRY(NEW(watches, session_model(driver->session)->nodes.count));
    for (size_t i = 0; i < probe->nodes->count; i++) watches[probe->nodes->items[i]->id] = WATCH_AFTER;
    struct listeners listeners = {0};
    listeners_add(&listeners, (struct listener){0, watches, NULL, sight, probe});
    TRY(driver_travel(driver, probe->here, &listeners));
    if (!driver_in_run(driver) || is_current(&probe->behind, driver)) return NULL;
    probe->passed = true;
    status_free(driver_look_ahead(driver, &listeners));
    return driver->interrupted ? status_new(GDBG_CANCELLED, "interrupted") : NULL;
}

static gdbg_status *fit(gdbg_tensor *value, const char *name, enum dtype dtype, const struct shape *shape,
                        gdbg_tensor **out) {
    if (!shape_compatible(shape, &value->shape)) {
        return INVALID("'%s' has shape %s, and the value has %s%s", name, SHAPE_TEXT(shape), SHAPE_TEXT(&value->shape),
                       value->shape.rank ? "" : "; full_like gives a tensor of one value");
    }
    return status_prefix(value_cast(value, dtype == DT_INVALID ? value->dtype : dtype, out), "'%s'", name);
}

// A reference variable is read as each consumer runs, but a resource variable by a node of its own, which may have run
// already. The edit must then go before that node, or the rest of the run would not see it.
struct reads {
    resource_id variable;
    struct mark here;
    VEC(struct mark) marks; // the latest of each node, in order
};

static void reads_free(struct reads *reads) { free(reads->marks.items); }

static gdbg_status *note_read(void *context, const struct event *event) {
    struct reads *reads = context;
    struct mark mark = event_mark(event);
    if (mark.thread != reads->here.thread || mark_equal(mark, reads->here)) return NULL;
    size_t kept = 0;
    for (size_t i = 0; i < reads->marks.count; i++) {
        if (reads->marks.items[i].node != mark.node) reads->marks.items[kept++] = reads->marks.items[i];
    }
    reads->marks.count = kept;
    const gdbg_tensor *handle = run_input(event->run, 0);
    bool is_ours = handle && handle->dtype == DT_RESOURCE && handle->count == 1 &&
                   *(const resource_id *)handle->data == reads->variable;
    return is_ours ? VEC_PUSH(&reads->marks, mark) : NULL;
}

static gdbg_status *find_reads(struct driver *driver, void *context) {
    struct reads *reads = context;
    const struct model *model = session_model(driver->session);
    AUTO_FREE uint8_t *watches = NULL;
    TRY(NEW(watches, model->nodes.count));
    for (size_t id = 0; id < model->nodes.count; id++)
        watches[id] = node_reads_whole_variable(model->nodes.items[id]) ? WATCH_BEFORE : 0;
    struct listeners listeners = {0};
    listeners_add(&listeners, (struct listener){0, watches, note_read, NULL, reads});
    return driver_travel(driver, reads->here, &listeners);
}

// Moves the edit to the first read whose result is still waiting to be used, and is still the variable's value.
static gdbg_status *precede_pending_reads(struct debugger *debugger, struct edit *edit) {
    SCOPED(reads) reads = {edit->variable, edit->at};
    TRY(debugger_side_trip(debugger, find_reads, &reads));
    const gdbg_tensor *present = variable_peek(session_env(debugger->session)->store, edit->variable);
    for (size_t i = reads.marks.count; present && i-- > 0;) {
        struct mark read = reads.marks.items[i];
        if (run_value(driver_current_run(&debugger->driver), (struct edge){read.node, 0}) == present) edit->at = read;
    }
    return NULL;
}

static gdbg_status *edit_variable(struct debugger *debugger, const struct node *variable, gdbg_tensor *value,
                                  struct text *outcome) {
    struct edit edit = {EDIT_VARIABLE, debugger->driver.at};
    struct store *store = session_env(debugger->session)->store;
    TRY(variable_slot(store, variable, &edit.variable));
    const gdbg_tensor *old = variable_peek(store, edit.variable);
    struct shape declared = *attr_shape(variable, "shape");
    AUTO(gdbg_tensor) fitted = NULL;
    TRY(fit(value, variable->name, attr_type(variable, "dtype"), old ? &old->shape : &declared, &fitted));
    edit.value = fitted;
    if (edit.at.node && node_is_resource_variable(variable)) TRY(precede_pending_reads(debugger, &edit));
    text_printf(outcome, "The variable %s has the new value", variable->name);
    if (edit.at.node && !mark_equal(edit.at, debugger->driver.at))
        text_printf(outcome, " as of %s, and the run has been replayed from there", edit.at.node->name);
    text_add(outcome, ".");
    return timeline_add_edit(&debugger->driver.timeline, edit);
}

static gdbg_status *find_tensor(struct debugger *debugger, const char *name, node_list *nodes, int *slot) {
    TRY(find_nodes(debugger->model, name, nodes, slot));
    debugger_prefer_current_function(debugger, name, nodes);
    if (model_names_values(debugger->model)) *slot = find_in_graph(nodes->items[0]->graph, name, false).slot;
    *slot = MAX(*slot, 0);
    for (size_t i = nodes->count; model_names_values(debugger->model) && i-- > 1;) {
        if (!tensor_answers_to((struct edge){nodes->items[i], *slot}, name))
            nodes->items[i] = nodes->items[--nodes->count];
    }
    if (*slot >= nodes->items[0]->output_count)
        return INVALID("there is no tensor '%s': %s has %d outputs", name, nodes->items[0]->op->name,
                       nodes->items[0]->output_count);
    return debugger_may_reach(debugger, nodes)
               ? NULL
               : INVALID("'%s' is not part of this run%s", name, debugger_thread_advice(debugger));
}

static gdbg_status *edit_output(struct debugger *debugger, const char *name, gdbg_tensor *value, struct text *outcome) {
    AUTO_FREE node_list nodes = {0};
    struct injection_probe probe = {&nodes, .here = debugger->driver.at};
    TRY(find_tensor(debugger, name, &nodes, &probe.slot));
    bool mending = debugger->driver.phase == PHASE_FAILED; // the shape may be the very thing that is wrong
    TRY(debugger_side_trip(debugger, look_around, &probe));

    const struct seen_execution *meant = probe.ahead.seen ? &probe.ahead : &probe.behind;
    struct edit edit = {EDIT_OUTPUT, meant->mark, .any_path = !meant->seen, .slot = probe.slot};
    if (!meant->seen) edit.at = (struct mark){probe.here.run, nodes.items[0]};
    struct edge tensor = {edit.at.node, probe.slot};
    if (dtype_kind(edge_dtype(tensor)) == KIND_OPAQUE)
        return INVALID("'%s' is a %s, which has no value to replace", name, dtype_name(edge_dtype(tensor)));
    struct shape shape = meant->seen ? meant->shape : declared_shape(tensor);
    if (mending) shape.rank = SHAPE_UNKNOWN;
    AUTO(gdbg_tensor) fitted = NULL;
    TRY(fit(value, name, meant->seen ? meant->dtype : edge_dtype(tensor), &shape, &fitted));
    edit.value = fitted;
    text_add_edge_name(outcome, tensor);
    if (meant->seen && meant->iteration >= 0) text_printf(outcome, " of iteration %" PRId64, meant->iteration);
    text_add(outcome, meant == &probe.behind && meant->seen
                          ? " has the new value, and what follows from it has been computed again."
                          : " will have the new value when it is computed.");
    return timeline_add_edit(&debugger->driver.timeline, edit);
}

gdbg_status *debugger_inject(struct debugger *debugger, const char *name, gdbg_tensor *value, struct text *outcome) {
    if (!debugger->stepper.open || debugger->driver.phase == PHASE_IDLE) {
        return status_new(
            GDBG_FAILED_PRECONDITION,
            "`inject` changes a paused run: open one with `invoke_stepper`, or use `feed` for the runs to come");
    }
    struct mark here = debugger->driver.at;
    const struct node *variable = find_variable(debugger->model, name);
    TRY(variable ? edit_variable(debugger, variable, value, outcome) : edit_output(debugger, name, value, outcome));
    debugger_disown_dump(debugger);
    debugger_forget_future(debugger);
    TRY(debugger_travel(debugger, here, NULL, STOP_STEP));
    if (!mark_equal(debugger->driver.at, here))
        text_printf(outcome, " The run no longer comes to where it was paused.");
    return NULL;
}

bool debugger_overrides(const struct debugger *debugger, const struct node *node) {
    const struct timeline *timeline = &debugger->driver.timeline;
    for (size_t i = 0; i < timeline->edits.count; i++) {
        const struct edit *edit = &timeline->edits.items[i];
        if (edit->kind == EDIT_OUTPUT && edit->at.run == debugger->driver.at.run && edit->at.node == node) return true;
    }
    return false;
}
