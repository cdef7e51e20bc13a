// `run`, with all its flags.
#include "src/debugger/running.h"

#include "runtime/graph/node_traits.h"
#include "src/debugger/host.h"
#include "src/debugger/moving.h"
#include "src/watch/device_filter.h"
#include "src/watch/profile.h"
#include "src/watch/progress.h"

#include <inttypes.h>

// Tests a filter on tensors in memory, as they are computed.
struct filter_watch {
    const struct filter *filter;
    const struct session *session;
    struct thread_pool *pool;
    struct device_filter self;
    uint8_t *watches;
    struct dtype_choice dtypes;
    bool found;
    gdbg_status *error; // of the filter; the run goes on, since it is not at fault
};

static void filter_watch_free(struct filter_watch *watch) {
    device_filter_free(&watch->self);
    free(watch->watches);
    status_free(watch->error);
}

static gdbg_status *test_value(struct filter_watch *watch, struct edge tensor, gdbg_tensor *value, bool fetched) {
    if (!value ||
        !(tensor.node->outputs[tensor.slot].is_ref ? watch->dtypes.reference : watch->dtypes.value)[value->dtype])
        return NULL;
    struct filter_subject subject = {tensor, session_device_of(watch->session, tensor.node), fetched, value,
                                     .others.pool = watch->pool};
    return device_filter_add(&watch->self, &subject, &watch->found);
}

static gdbg_status *test_outputs(void *context, const struct event *event) {
    struct filter_watch *watch = context;
    for (int slot = 0; slot < event->node->output_count && !watch->found; slot++) {
        if (!event->outputs[slot]) continue;
        struct edge tensor = {event->node, slot};
        bool fetched = watch->filter->fetches_only && edge_list_has(&driver_job(event->driver)->fetches, tensor);
        watch->error = test_value(watch, tensor, run_dereference_in_place(event->run, event->outputs[slot]), fetched);
        watch->found |= watch->error != NULL;
    }
    return NULL;
}

static gdbg_status *hunt_init(struct filter_watch *watch, struct debugger *debugger, const struct run_order *order) {
    const struct model *model = debugger->model;
    watch->filter = order->filter;
    const struct job *job = timeline_whole_job(&debugger->driver.timeline, debugger->driver.at.run + 1);
    watch->session = debugger->session;
    watch->pool = debugger_pool(debugger);
    watch->self = (struct device_filter){order->filter, {session_env(debugger->session)->device}};
    TRY(NEW(watch->watches, model->nodes.count));
    uint8_t when = order->filter->needs == NEEDS_FINITENESS ? WATCH_NOT_FINITE : WATCH_AFTER;
    TRY(selection_mark_nodes(&order->selection, model, when, watch->watches));
    for (size_t id = 0; order->filter->fetches_only && id < model->nodes.count; id++) {
        bool fetched = false;
        for (const struct job *kind = job; kind; kind = kind->next_kind) {
            for (size_t i = 0; i < kind->fetches.count; i++) fetched |= kind->fetches.items[i].node->id == (int)id;
        }
        if (!fetched) watch->watches[id] = 0;
    }
    return selection_choose_dtypes(&order->selection, &watch->dtypes);
}

bool debugger_input_has_ended(const struct debugger *debugger, const gdbg_status *error) {
    const struct mark *at = &debugger->driver.at;
    if (error->code != GDBG_OUT_OF_RANGE || debugger_planned_runs(debugger) || debugger->driver.host || at->run < 2 ||
        debugger->driver.phase != PHASE_FAILED || !at->node)
        return false;
    enum op_purpose purpose = node_purpose(at->node);
    return at->thread == MAIN_THREAD && !run_subject(debugger->driver.run) &&
           (purpose == PURPOSE_DEQUEUE || purpose == PURPOSE_READ_RECORDS || purpose == PURPOSE_READ_ITERATOR);
}

gdbg_status *debugger_end_if_exhausted(struct debugger *debugger, gdbg_status *error, const struct selection *dumped) {
    if (!error || !debugger_input_has_ended(debugger, error)) return error;
    status_free(error);
    debugger->run_has_failed = false;
    if (debugger->stepper.first_run == debugger->driver.at.run) debugger_forget_stepper(debugger);
    debugger_disown_dump(debugger);
    debugger->last_run = debugger->driver.at.run - 1;
    notify(debugger->notifier, "The input is exhausted: the program ends with run %" PRIu64 ".", debugger->last_run);
    return debugger_travel(debugger, (struct mark){debugger->last_run}, dumped, STOP_FINISHED);
}

// Runs to the end of a paused run, which stays in the history as it was going to be.
static gdbg_status *complete_paused_run(struct debugger *debugger) {
    struct driver *driver = &debugger->driver;
    notify(debugger->notifier,
           "Completing run %" PRIu64 " first. (`cont` goes on with a paused run, and `exit` undoes it.)",
           driver->at.run);
    debugger->breakpoints.suspended = true;
    gdbg_status *error = debugger_resume(debugger, &(struct listeners){0}, STOP_STEP);
    debugger->breakpoints.suspended = false;
    return error;
}

// Leaves the stepper. A run that it has opened but not moved is simply the next run.
static gdbg_status *prepare(struct debugger *debugger) {
    struct driver *driver = &debugger->driver;
    if (driver->phase == PHASE_PAUSED && run_position(driver->run) == 0 && driver->at.thread == MAIN_THREAD) {
        recorder_release(STEAL(debugger->recorder));
        TRY(driver_rewind(driver, driver->at.run));
    } else if (driver->phase == PHASE_PAUSED) {
        TRY(complete_paused_run(debugger));
    }
    if (driver->phase != PHASE_PAUSED) debugger_forget_stepper(debugger);
    return NULL;
}

// How many runs the order comes to, at most; 0 if there is no telling.
static uint64_t count_runs(const struct debugger *debugger, const struct run_order *order) {
    uint64_t left = debugger->last_run ? debugger->last_run - MIN(debugger->driver.at.run, debugger->last_run) : 0;
    uint64_t wanted = order->times ? (uint64_t)order->times : !order->filter;
    return wanted && left ? MIN(wanted, left) : wanted + left;
}

static gdbg_status *do_run(struct debugger *debugger, const struct run_order *order, struct filter_watch *watch,
                           const struct selection *dumped, bool last) {
    struct driver *driver = &debugger->driver;
    TRY(debugger_begin_run(debugger, false));
    if (dumped && last && !order->filter)
        TRY(recorder_new(debugger->writer, driver, driver->at.run, dumped, &debugger->recorder));
    struct listeners listeners = {0};
    bool profiled = order->profiled && (last || order->filter);
    if (profiled) profile_listen(debugger->profile, driver->at.run, &listeners);
    listeners_add(
        &listeners,
        (struct listener){.watches = watch->watches, .after = test_outputs, .context = watch, .in_place = true});
    AUTO(gdbg_status) error = debugger_resume(debugger, &listeners, STOP_STEP);
    if (profiled) debugger->profile->complete = driver->phase == PHASE_FINISHED;
    if (host_postpones(debugger)) return STEAL(error);
    if (!error && !watch->error) watch->error = device_filter_finish(&watch->self, &watch->found);
    if (watch->error) return STEAL(watch->error);
    if (error && debugger_input_has_ended(debugger, error))
        return debugger_end_if_exhausted(debugger, STEAL(error), dumped);
    if (error && dumped && !debugger->recorder && driver->phase == PHASE_FAILED) {
        return debugger_travel(debugger, (struct mark){driver->at.run}, dumped, STOP_STEP);
    }
    if (error || !watch->found || driver->phase != PHASE_FINISHED) return STEAL(error);
    debugger->stop = STOP_FILTER;
    return dumped ? debugger_travel(debugger, driver->at, dumped, STOP_FILTER) : NULL;
}

gdbg_status *debugger_run(struct debugger *debugger, const struct run_order *order) {
    struct driver *driver = &debugger->driver;
    if (driver->host && driver->host->only_steps)
        return status_new(GDBG_FAILED_PRECONDITION,
                          "the program has opened the stepper: `cont` goes on, `exit` leaves");
    uint64_t done_before = driver->host ? driver->host->runs_in_order : 0;
    if (!done_before) TRY(selection_explain_misses(&order->selection, debugger->model, debugger->notifier));
    TRY(prepare(debugger));
    if (driver->phase == PHASE_PAUSED) return NULL;
    SCOPED(filter_watch) watch = {0};
    if (order->filter) TRY(hunt_init(&watch, debugger, order));
    if (order->profiled) TRY(profile_restart(&debugger->profile));
    struct selection dumped = order->selection;
    dumped.excluded = NULL;

    uint64_t count = count_runs(debugger, order);
    SCOPED(progress) progress = progress_start(debugger->notifier, count);
    for (uint64_t done = done_before + 1;; done++) {
        if (driver->host) driver->host->runs_in_order = done - 1;
        TRY(do_run(debugger, order, &watch, order->unwatched || order->profiled ? NULL : &dumped, done == count));
        if (debugger->stop != STOP_FINISHED || driver->at.run == debugger->last_run) return NULL;
        bool more_data = order->pass && data_pass_advance(order->pass);
        if (count && done >= count && !more_data) return NULL;
        if (done == count) progress.total = 0;
        if (!count && !driver->host && !job_varies(driver_job(driver))) return NULL;
        progress_update(&progress, done, driver);
    }
}
