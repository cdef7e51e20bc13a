// The public calls on sessions, plain or wrapped.
#include "runtime/device/device.h"
#include "runtime/exec/partial.h"
#include "runtime/import/load.h"
#include "ui/library/api_entry.h"
#include "ui/library/wrapper.h"

// Opening and closing

static gdbg_status *open_model(const char *path, struct bytes bytes, const gdbg_session_options *given,
                               gdbg_session **out) {
    SCOPED(api_entry) api = api_enter();
    gdbg_session_options options;
    TRY(READ_STRUCT(gdbg_session_options, context, given, &options));
    struct load_options load = {options.checkpoint, options.tags, options.signature};
    struct model *model = NULL;
    TRY(path ? model_load(path, &load, &model) : model_load_bytes(bytes, &load, &model));
    AUTO(engine) engine = NULL;
    TRY(engine_new(model, &options, &engine));
    gdbg_session *session = NULL;
    TRY(NEW(session, 1));
    session->engine = STEAL(engine);
    *out = session;
    return NULL;
}

gdbg_status *gdbg_session_open(const char *path, const gdbg_session_options *options, gdbg_session **out) {
    REQUIRE(path);
    REQUIRE(out);
    return open_model(path, (struct bytes){0}, options, out);
}

gdbg_status *gdbg_session_open_bytes(const void *data, size_t size, const gdbg_session_options *options,
                                     gdbg_session **out) {
    if (size) REQUIRE(data);
    REQUIRE(out);
    return open_model(NULL, (struct bytes){data, size}, options, out);
}

gdbg_status *gdbg_session_close(gdbg_session *session) {
    REQUIRE_SESSION(session);
    SCOPED(api_entry) api = api_enter();
    if (session->wrapper) return wrapper_close(session->wrapper);
    session_lock_close(&session->engine->lock);
    return NULL;
}

void gdbg_session_free(gdbg_session *session) {
    if (!session || is_inherited(session->engine->generation)) return;
    SCOPED(api_entry) api = api_enter();
    if (session->wrapper)
        wrapper_free(session->wrapper);
    else
        engine_free(session->engine);
    free(session);
}

gdbg_status *gdbg_session_list_devices(const gdbg_session *session, gdbg_tensor **out) {
    REQUIRE_SESSION(session);
    REQUIRE(out);
    SCOPED(api_entry) api = api_enter();
    int gpus = 0;
    status_free(device_count_gpus(&gpus)); // which only says why there are none
    SCOPED(arena) arena = {0};
    const char **names = NULL;
    TRY(ARENA_NEW(&arena, names, gpus + 1));
    names[0] = CPU_DEVICE_NAME;
    for (int i = 0; i < gpus; i++) TRY(ALLOCATED(names[i + 1] = arena_printf(&arena, DEVICE_NAME_PREFIX "GPU:%d", i)));
    return string_vector(names, (size_t)gpus + 1, out);
}

// Queue runners

static gdbg_status *change_runners(gdbg_session *session, gdbg_status *(*change)(struct session *session)) {
    SCOPED(api_entry) api = api_enter();
    struct caller caller = {0};
    SCOPED(turn) turn = {0};
    TRY(engine_take(session->engine, &caller, &turn));
    session->engine->events++;
    return change(session->engine->session);
}

gdbg_status *gdbg_session_start_queue_runners(gdbg_session *session) {
    REQUIRE_SESSION(session);
    return change_runners(session, session_start_runners);
}

gdbg_status *gdbg_session_stop_queue_runners(gdbg_session *session) {
    REQUIRE_SESSION(session);
    return change_runners(session, session_stop_runners);
}

// Runs

// Leaves the run's own failure in the call. The turn may be given up.
static gdbg_status *execute(const gdbg_session *session, gdbg_call *call, struct turn *turn) {
    bool debugged = false;
    if (session->wrapper) TRY(wrapper_wants(session->wrapper, call, &debugged));
    if (debugged) {
        turn_free(turn);
        return wrapper_run(session->wrapper, call);
    }
    call->failure = call_run_plainly(call);
    return NULL;
}

static gdbg_status *run_whole(const gdbg_session *session, gdbg_call *call) {
    SCOPED(turn) turn = {0};
    TRY(engine_take(call->engine, &call->caller, &turn));
    SCOPED(resolved) resolved = {0};
    TRY(call_resolve(call, &resolved));
    TRY(call_plan(call, &resolved.request, call->request.feed_values));
    return execute(session, call, &turn);
}

gdbg_status *gdbg_session_run(gdbg_session *session, const gdbg_request *request, gdbg_tensor **out,
                              gdbg_metadata **out_metadata) {
    REQUIRE_SESSION(session);
    REQUIRE(request);
    SCOPED(api_entry) api = api_enter();
    SCOPED_CALL call = {.timed = out_metadata != NULL};
    TRY(call_init(&call, session->engine, request, out));
    TRY(run_whole(session, &call));
    return call_deliver(&call, out, out_metadata);
}

gdbg_status *gdbg_session_invoke_node_stepper(gdbg_session *session, const gdbg_request *request,
                                              bool restore_variable_values_on_exit, gdbg_tensor **out) {
    REQUIRE_SESSION(session);
    REQUIRE(request);
    if (!session->wrapper) return status_new(GDBG_FAILED_PRECONDITION, "the stepper needs a debug wrapper");
    SCOPED(api_entry) api = api_enter();
    SCOPED_CALL call = {.action = GDBG_ACTION_STEP, .insists = true, .restores = restore_variable_values_on_exit};
    TRY(call_init(&call, session->engine, request, out));
    TRY(run_whole(session, &call));
    return call_deliver(&call, out, NULL);
}

// Partial runs

struct gdbg_partial {
    const struct engine *engine;
    struct partial *parts; // NULL once one has failed
    unsigned generation;
};

gdbg_status *gdbg_session_partial_run_setup(gdbg_session *session, const gdbg_request *whole, gdbg_partial **out) {
    REQUIRE_SESSION(session);
    REQUIRE(whole);
    REQUIRE(out);
    SCOPED(api_entry) api = api_enter();
    gdbg_request request;
    TRY(READ_STRUCT(gdbg_request, timeout_ms, whole, &request));
    struct engine *engine = session->engine;
    struct caller caller = {0};
    SCOPED(turn) turn = {0};
    TRY(engine_take(engine, &caller, &turn));
    SCOPED(resolved) resolved = {0};
    TRY(engine_resolve(engine, &request, &resolved));
    TRY(engine_plan(engine, &resolved.request, &(struct plan *){NULL})); // for its errors
    AUTO(partial) parts = NULL;
    TRY(partial_new(engine->graph.model, &resolved.request, &parts));
    gdbg_partial *partial = NULL;
    TRY(NEW(partial, 1));
    *partial = (gdbg_partial){engine, STEAL(parts), engine->generation};
    *out = partial;
    return NULL;
}

static gdbg_status *run_part(const gdbg_session *session, gdbg_partial *partial, gdbg_call *call) {
    SCOPED(turn) turn = {0};
    TRY(engine_take(call->engine, &call->caller, &turn));
    SCOPED(resolved) resolved = {0};
    TRY(call_resolve(call, &resolved));
    struct part part = {0};
    TRY(partial_prepare(partial->parts, &resolved.request, call->request.feed_values, &part));
    TRY(call_plan(call, &part.request, part.feeds));
    TRY(execute(session, call, &turn));
    if (call->failure)
        partial_free(STEAL(partial->parts));
    else
        partial_commit(partial->parts, call->results.items);
    return NULL;
}

gdbg_status *gdbg_session_partial_run(gdbg_session *session, gdbg_partial *partial, const gdbg_request *request,
                                      gdbg_tensor **out, gdbg_metadata **out_metadata) {
    REQUIRE_SESSION(session);
    REQUIRE(partial);
    REQUIRE(request);
    TRY(expect_not_inherited(partial->generation, "partial run"));
    if (partial->engine != session->engine) return INVALID("the partial run belongs to another session");
    if (!partial->parts) return status_new(GDBG_FAILED_PRECONDITION, "an earlier part of the partial run has failed");
    SCOPED(api_entry) api = api_enter();
    SCOPED_CALL call = {.timed = out_metadata != NULL};
    TRY(call_init(&call, session->engine, request, out));
    TRY(run_part(session, partial, &call));
    return call_deliver(&call, out, out_metadata);
}

void gdbg_partial_free(gdbg_partial *partial) {
    if (!partial || is_inherited(partial->generation)) return;
    partial_free(partial->parts);
    free(partial);
}
