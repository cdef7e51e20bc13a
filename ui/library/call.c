#include "ui/library/call.h"

#include "ui/library/api_entry.h"

struct gdbg_metadata {
    size_t count;
    gdbg_timing timings[];
};

void call_forget_selection(gdbg_call *call) {
    regex_free((struct regex *)call->selection.node_name);
    regex_free((struct regex *)call->selection.op_type);
    regex_free((struct regex *)call->selection.dtype);
    call->selection = (struct selection){0};
}

void call_release(gdbg_call *call) {
    call_forget_selection(call);
    for (size_t i = 0; i < call->feeds.count; i++) tensor_release(call->feeds.items[i]);
    for (size_t i = 0; i < call->results.count; i++) tensor_release(call->results.items[i]);
    free(call->feeds.items);
    free(call->results.items);
    run_free(call->parked);
    profile_free(call->profile);
    status_free(call->failure);
    free(call->metadata);
}

gdbg_status *call_init(gdbg_call *call, struct engine *engine, const gdbg_request *request, gdbg_tensor **out) {
    TRY(READ_STRUCT(gdbg_request, timeout_ms, request, &call->request));
    if (call->request.fetch_count && !out) return INVALID("the request has fetches, but `out` is NULL");
    call->engine = engine;
    call->caller.timeout_ms = call->request.timeout_ms;
    return NULL;
}

gdbg_status *call_deliver(gdbg_call *call, gdbg_tensor **out, gdbg_metadata **out_metadata) {
    if (call->failure) return STEAL(call->failure);
    for (size_t i = 0; i < call->request.fetch_count; i++) out[i] = tensor_retain(call->results.items[i]);
    if (out_metadata) *out_metadata = STEAL(call->metadata);
    return NULL;
}

gdbg_status *call_resolve(gdbg_call *call, struct resolved *out) {
    const gdbg_request *request = &call->request;
    TRY(engine_resolve(call->engine, request, out));
    for (size_t i = 0; i < request->feed_count; i++) {
        const gdbg_tensor *value = request->feed_values ? request->feed_values[i] : NULL;
        struct edge tensor = out->feeds.items[i];
        if (!value) return INVALID("the request has no value for its feed '%s'", request->feeds[i]);
        gdbg_status *status = feed_check_shape(tensor, &value->shape);
        if (!status && edge_dtype(tensor) != DT_INVALID && edge_dtype(tensor) != value->dtype)
            status = INVALID("it is %s, but was fed %s", dtype_name(edge_dtype(tensor)), dtype_name(value->dtype));
        TRY(status_detail(status_prefix(status, "'%s'", request->feeds[i]), STATUS_NODE, tensor.node->name));
    }
    return NULL;
}

gdbg_status *call_plan(gdbg_call *call, const struct run_request *request, gdbg_tensor *const *feeds) {
    TRY(engine_plan(call->engine, request, &call->plan));
    TRY(VEC_RESERVE(&call->feeds, request->feed_count));
    for (size_t i = 0; i < request->feed_count; i++) call->feeds.items[call->feeds.count++] = tensor_retain(feeds[i]);
    return NULL;
}

// Timings

size_t gdbg_metadata_count(const gdbg_metadata *metadata) { return metadata->count; }

const gdbg_timing *gdbg_metadata_timing(const gdbg_metadata *metadata, size_t index) {
    return index < metadata->count ? &metadata->timings[index] : NULL;
}

void gdbg_metadata_free(gdbg_metadata *metadata) { free(metadata); }

gdbg_status *call_start_timing(gdbg_call *call) {
    if (!call->timed || (call->parked && call->profile)) return NULL;
    TRY(profile_restart(&call->profile));
    call->timers.count = 0;
    profile_listen(call->profile, 0, &call->timers);
    return NULL;
}

static gdbg_status *collect_timings(gdbg_call *call) {
    size_t count = call->profile->timings.count;
    TRY(ALLOCATED(call->metadata = memory_zeroed(1, sizeof *call->metadata + count * sizeof(gdbg_timing))));
    for (const struct timing *timing = call->profile->timings.items; count--; timing++) {
        if (timing->thread != MAIN_THREAD) continue;
        call->metadata->timings[call->metadata->count++] =
            (gdbg_timing){public_node(timing->node), session_device_of(call->engine->session, timing->node),
                          timing->iteration,         timing->start - call->profile->timings.items[0].start,
                          timing->op_time,           timing->output_bytes};
    }
    return NULL;
}

gdbg_status *call_collect(gdbg_call *call, const struct run *run) {
    size_t count = plan_request(call->plan)->fetch_count;
    TRY(VEC_RESERVE(&call->results, count));
    for (size_t i = 0; i < count; i++) call->results.items[call->results.count++] = tensor_retain(run_results(run)[i]);
    return call->timed ? collect_timings(call) : NULL;
}

static struct event event_of(const struct execution *execution) {
    return (struct event){NULL, execution->run, execution->node, execution->outputs, execution->fed, MAIN_THREAD};
}

// NOLINTBEGIN(readability-non-const-parameter): the observer's signature
static gdbg_status *time_start(void *context, const struct execution *execution, bool *pause) {
    (void)pause;
    const struct listener *timer = context;
    struct event event = event_of(execution);
    return timer->before(timer->context, &event);
}

static gdbg_status *time_end(void *context, const struct execution *execution, bool *pause) {
    (void)pause;
    const struct listener *timer = context;
    struct event event = event_of(execution);
    return timer->after(timer->context, &event);
}
// NOLINTEND(readability-non-const-parameter)

// Running

// The scheduler knows only of the queue runners, so what it calls a deadlock is a wait for the other callers.
static gdbg_status *see_through(gdbg_call *call, struct run *run, const struct observer *observer) {
    struct engine *engine = call->engine;
    for (;;) {
        enum run_state state = RUN_FINISHED;
        AUTO(gdbg_status) error = session_resume(engine->session, run, observer, &state);
        if (error && error->code == GDBG_DEADLOCK) {
            TRY(engine_wait(engine, &call->caller, error, NULL));
            continue;
        }
        if (error || state == RUN_FINISHED) return STEAL(error);
        TRY(session_lock_check(&engine->lock));
        session_lock_give_way(&engine->lock, engine_state(engine));
        session_hand_over(engine->session, caller_interrupt(&call->caller));
    }
}

gdbg_status *call_run_plainly(gdbg_call *call) {
    TRY(call_start_timing(call));
    AUTO_FREE uint8_t *watches = NULL;
    if (call->timed) {
        size_t node_count = call->engine->graph.model->nodes.count;
        TRY(NEW(watches, node_count));
        memset(watches, WATCH_BEFORE | WATCH_AFTER, node_count);
    }
    struct observer observer = {watches, time_start, time_end, &call->timers.items[0], .in_place = true};
    AUTO(run) run = STEAL(call->parked);
    if (!run) TRY(run_new(call->plan, call->feeds.items, &run));
    TRY(see_through(call, run, call->timed ? &observer : NULL));
    return call_collect(call, run);
}
