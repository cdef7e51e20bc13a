// Stepping forwards, and leaving the stepper.
#include "src/debugger/stepping.h"

#include "runtime/graph/node_traits.h"
#include "runtime/state/variable.h"
#include "src/debugger/moving.h"
#include "src/watch/visible.h"

struct walker {
    struct walk *walk;
    int64_t left;
    // Where the walk began.
    size_t thread, depth;
    const struct node *frame; // the innermost call or loop, or NULL
};

static void forget_outputs(struct walk *walk) {
    while (walk->outputs.count) tensor_release(walk->outputs.items[--walk->outputs.count]);
}

void walk_free(struct walk *walk) {
    forget_outputs(walk);
    free(walk->outputs.items);
    free(walk->until.items);
}

static const struct node *frame_node(const struct run *run, size_t depth) {
    return depth ? run_frame_at(run, depth - 1).node : NULL;
}

static bool at_own_level(const struct walker *walker, const struct event *event) {
    if (walker->walk->stride <= STRIDE_STEP) return true;
    if (event->thread != walker->thread) return false;
    size_t depth = run_depth(event->run);
    if (depth < walker->depth) return true;
    if (walker->walk->stride == STRIDE_NEXT) return depth == walker->depth;
    return frame_node(event->run, walker->depth) != walker->frame; // one v1 loop may begin right where another ends
}

// A v1 loop has no node of its own at which to stop, so the user must be told that it has run.
static void note_loop(const struct walker *walker, const struct event *event) {
    if (walker->walk->stride != STRIDE_NEXT || event->thread != walker->thread) return;
    struct run_frame frame = run_frame_at(event->run, walker->depth);
    if (!frame.function) walker->walk->passed_loop = frame;
}

static gdbg_status *count_step(void *context, const struct event *event) {
    struct walker *walker = context;
    if (!at_own_level(walker, event))
        note_loop(walker, event);
    else if (--walker->left <= 0)
        driver_stop(event->driver);
    return NULL;
}

static gdbg_status *note_outputs(void *context, const struct event *event) {
    struct walker *walker = context;
    struct walk *walk = walker->walk;
    if (walk->stride == STRIDE_CONTINUE)
        driver_stop(event->driver);
    else if (walker->left > 1 || !at_own_level(walker, event))
        return NULL;
    forget_outputs(walk);
    walk->executed = event->node;
    TRY(VEC_RESERVE(&walk->outputs, event->node->output_count));
    for (int i = 0; i < event->node->output_count; i++) {
        gdbg_tensor *value = NULL;
        if (event->outputs[i]) TRY(visible_value(event->run, event->outputs[i], &value));
        walk->outputs.items[walk->outputs.count++] = value;
    }
    return NULL;
}

static gdbg_status *take_strides(struct debugger *debugger, struct walk *walk) {
    const struct driver *driver = &debugger->driver;
    // Ctrl-C or an error may have stopped a thread that is not debugged, and no walk can follow that.
    bool follows = driver_debugs_thread(driver, driver->at.thread);
    const struct run *run = follows ? driver_current_run(driver) : driver->run;
    struct walker walker = {walk, walk->times, follows ? driver->at.thread : MAIN_THREAD, run_depth(run),
                            frame_node(run, run_depth(run))};
    struct listener listener = {WATCH_BEFORE | WATCH_AFTER, NULL, count_step, note_outputs, &walker};
    AUTO_FREE uint8_t *watches = NULL;
    if (walk->stride == STRIDE_CONTINUE) {
        if (walk->until.count) TRY(NEW(watches, debugger->model->nodes.count));
        for (size_t i = 0; i < walk->until.count; i++) watches[walk->until.items[i]->id] = WATCH_AFTER;
        listener.everywhere = 0;
        listener.watches = watches;
    }
    struct listeners listeners = {0};
    listeners_add(&listeners, listener);
    return debugger_end_if_exhausted(debugger, debugger_resume(debugger, &listeners, STOP_STEP), NULL);
}

gdbg_status *debugger_walk(struct debugger *debugger, struct walk *walk) {
    const struct driver *driver = &debugger->driver;
    if (!driver_in_run(driver) && walk->stride == STRIDE_FINISH)
        return status_new(GDBG_FAILED_PRECONDITION, "no run is paused, so there is nothing to finish");
    if (!driver_in_run(driver)) {
        TRY(debugger_begin_run(debugger, true));
        debugger_open_stepper(debugger);
        SCOPED(walk) to_first_node = {STRIDE_NONE};
        if (walk->stride != STRIDE_CONTINUE) TRY(take_strides(debugger, &to_first_node));
        if (!driver_in_run(driver)) return NULL;
    }
    return walk->stride == STRIDE_NONE ? NULL : take_strides(debugger, walk);
}

// What has changed

static bool has_changed(const struct object *before, const struct object *now) {
    if (before == now) return false;
    if (!before || !now || before->type != &variable_type || now->type != &variable_type) return true;
    return !tensor_identical(((const struct variable *)before)->value, ((const struct variable *)now)->value);
}

static gdbg_status *list_changes(const struct store *store, const struct session_snapshot *other, node_list *out) {
    for (size_t i = 0; i < store_slot_count(store); i++) {
        resource_id id = store_id_at(store, i);
        enum op_purpose purpose = store_owner(store, id) ? node_purpose(store_owner(store, id)) : PURPOSE_NONE;
        if (purpose == PURPOSE_DATASET || purpose == PURPOSE_READ_DATASET) continue; // its iterator stands for it
        if (has_changed(store_snapshot_peek(session_snapshot_store(other), i), store_peek(store, id)))
            TRY(VEC_PUSH(out, store_owner(store, id)));
    }
    return NULL;
}

static gdbg_status *fetch_start(struct driver *driver, void *context) {
    struct stepper *stepper = context;
    TRY(driver_rewind(driver, stepper->first_run));
    return session_snapshot(driver->session, &stepper->start);
}

gdbg_status *debugger_find_changes(struct debugger *debugger, node_list *out) {
    struct stepper *stepper = &debugger->stepper;
    const struct timeline_snapshot *checkpoint =
        timeline_checkpoint_for(&debugger->driver.timeline, stepper->first_run);
    const struct session_snapshot *start =
        checkpoint && checkpoint->run == stepper->first_run ? checkpoint->snapshot : NULL;
    if (!start && !stepper->start) TRY(debugger_side_trip(debugger, fetch_start, stepper));
    return list_changes(session_env(debugger->session)->store, start ? start : stepper->start, out);
}

gdbg_status *debugger_close_stepper(struct debugger *debugger, bool restore, node_list *restored) {
    struct driver *driver = &debugger->driver;
    struct stepper *stepper = &debugger->stepper;
    if (restore) {
        TRY(driver_check_files_before(driver, stepper->first_run));
        AUTO(session_snapshot) left = NULL;
        TRY(session_snapshot(debugger->session, &left));
        debugger_disown_dump(debugger);
        driver_drop_run(driver);
        timeline_undo(&driver->timeline, stepper->first_run);
        driver->furthest = MAX(driver->furthest, stepper->first_run); // so that nothing is printed or saved again
        driver->needs_rewind = true;
        debugger->last_run = debugger_planned_runs(debugger);
        TRY(driver_rewind(driver, stepper->first_run));
        TRY(list_changes(session_env(debugger->session)->store, left, restored));
    } else if (driver_in_run(driver)) {
        TRY(debugger_leave_run(debugger));
        TRY(driver_abandon(driver));
    }
    debugger_forget_stepper(debugger);
    debugger->stop = STOP_NONE;
    debugger->thread = MAIN_THREAD;
    return NULL;
}

bool debugger_take_hint(struct debugger *debugger) {
    if (!debugger->driver.at.node || debugger->stop == STOP_STEP || debugger->stepper.hinted) return false;
    debugger->stepper.hinted = true;
    return true;
}
