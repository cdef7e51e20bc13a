// The public calls on the debug wrapper, and its callbacks.
#include "ui/library/wrapper.h"

#include "dumps/write/packing.h"
#include "runtime/graph/names.h"
#include "ui/library/api_entry.h"
#include "ui/library/shared_debugger.h"

#include <signal.h>
#include <unistd.h>

struct wrapper {
    gdbg_session *inner;
    gdbg_debug_options options; // of which the strings are stale
    struct regex *thread_filter;
    _Atomic uint64_t calls;
    struct shared_debugger *shared;
};

// Wrapping

gdbg_status *wrapper_close(struct wrapper *wrapper) {
    struct engine *engine = wrapper->inner->engine;
    session_lock_close(&engine->lock);
    if (wrapper->shared->front) front_end_cancel(wrapper->shared->front);
    struct caller caller = {0};
    SCOPED(turn) turn = {0};
    if (!session_lock_is_mine(&engine->lock)) TRY(engine_retake(engine, &caller, &turn));
    return shared_debugger_close(wrapper->shared);
}

void wrapper_free(struct wrapper *wrapper) {
    if (!wrapper) return;
    shared_debugger_free(wrapper->shared);
    regex_free(wrapper->thread_filter);
    gdbg_session_free(wrapper->inner);
    free(wrapper);
}
DEFINE_AUTO(wrapper, wrapper_free)

// Making or freeing the debugger touches the session, which other threads may be running.
static gdbg_status *set_shared_debugger(struct engine *engine, struct wrapper *wrapper, bool wanted) {
    struct caller caller = {0};
    SCOPED(turn) turn = {0};
    TRY(wanted ? engine_take(engine, &caller, &turn) : engine_retake(engine, &caller, &turn));
    if (wanted && engine->is_wrapped) return status_new(GDBG_FAILED_PRECONDITION, "the session has a wrapper already");
    shared_debugger_free(STEAL(wrapper->shared));
    if (wanted) TRY(shared_debugger_new(engine, &wrapper->options, &wrapper->shared));
    engine->is_wrapped = wanted;
    return NULL;
}

static gdbg_status *announce_session(const gdbg_debug_options *options, gdbg_session *inner) {
    if (!options->on_session_init) return NULL;
    SCOPED(api_entry) api = api_call_back();
    return options->on_session_init(options->context, inner);
}

gdbg_status *gdbg_session_wrap(gdbg_session *session, const gdbg_debug_options *options, gdbg_session **out) {
    REQUIRE_SESSION(session);
    REQUIRE(out);
    SCOPED(api_entry) api = api_enter();
    AUTO_FREE gdbg_session *outer = NULL;
    TRY(NEW(outer, 1));
    AUTO(wrapper) wrapper = NULL;
    TRY(NEW(wrapper, 1));
    const gdbg_debug_options *own = &wrapper->options;
    TRY(READ_STRUCT(gdbg_debug_options, context, options, &wrapper->options));
    if ((unsigned)own->ui_type > GDBG_UI_CALLS) return INVALID("%d is not a ui_type", (int)own->ui_type);
    TRY(status_prefix(regex_compile(bytes_of(own->thread_name_filter ? own->thread_name_filter : ""), REGEX_FROM_START,
                                    &wrapper->thread_filter),
                      "thread_name_filter"));
    TRY(set_shared_debugger(session->engine, wrapper, true));
    gdbg_status *refusal = announce_session(own, session);
    if (refusal) {
        status_free(set_shared_debugger(session->engine, wrapper, false));
        return refusal;
    }
    wrapper->inner = session;
    *outer = (gdbg_session){session->engine, STEAL(wrapper)};
    *out = STEAL(outer);
    return NULL;
}

gdbg_session *gdbg_session_inner(gdbg_session *session) { return session->wrapper ? session->wrapper->inner : session; }

struct shared_debugger *wrapper_debugger(const struct wrapper *wrapper) {
    return wrapper->shared;
}

bool gdbg_session_is_debugging(gdbg_session *session) {
    if (!session || !session->wrapper || is_inherited(session->engine->generation)) return false;
    struct caller caller = {0};
    SCOPED(turn) turn = {0};
    if (!session_lock_is_mine(&session->engine->lock) && !status_ok(engine_take(session->engine, &caller, &turn)))
        return false;
    return shared_debugger_is_wanted(session->wrapper->shared);
}

// Runs

gdbg_status *wrapper_wants(const struct wrapper *wrapper, gdbg_call *call, bool *out) {
    if (call->request.thread_name)
        snprintf(call->thread, sizeof call->thread, "%s", call->request.thread_name);
    else if (gettid() == getpid())
        snprintf(call->thread, sizeof call->thread, MAIN_THREAD_NAME);
    else
        pthread_getname_np(pthread_self(), call->thread, sizeof call->thread);
    *out = call->insists;
    if (*out || !(call->request.fetch_count + plan_request(call->plan)->target_count)) return NULL;
    const char *name = call->request.thread_name ? call->request.thread_name : call->thread;
    return regex_test(wrapper->thread_filter, bytes_of(name), out);
}

static gdbg_status *choose_action(const struct wrapper *wrapper, gdbg_call *call) {
    if (!call->insists) {
        SCOPED(api_entry) api = api_call_back();
        const gdbg_debug_options *options = &wrapper->options;
        call->action = options->on_run_start ? options->on_run_start(options->context, call) : GDBG_ACTION_DEBUG;
        call->restores = true;
    }
    if (call->action < GDBG_ACTION_DEBUG || call->action > GDBG_ACTION_STEP)
        return INVALID("on_run_start has answered %d, which is not a gdbg_action", (int)call->action);
    if (call->action == GDBG_ACTION_STEP && !wrapper->shared->front)
        return status_new(GDBG_FAILED_PRECONDITION, "the stepper needs a front end, and this ui_type has none");
    call->timed |= call->action == GDBG_ACTION_PROFILE;
    return NULL;
}

static gdbg_status *act(struct wrapper *wrapper, gdbg_call *call) {
    SCOPED(turn) turn = {0};
    TRY(engine_retake(call->engine, &call->caller, &turn));
    TRY(session_lock_check(&call->engine->lock));
    const struct debugger *debugger = wrapper->shared->debugger;
    if (debugger && wrapper->options.on_run_end)
        TRY(dump_writer_lay_out(debugger->writer)); // it may ask for the folder
    gdbg_status *status =
        call->action == GDBG_ACTION_PLAIN ? call_run_plainly(call) : shared_debugger_run(wrapper->shared, call);
    if (!wrapper->options.on_run_end || call->signal) shared_debugger_forget_dump(wrapper->shared, call);
    return status;
}

static void announce_end(const gdbg_debug_options *options, const gdbg_call *call) {
    SCOPED(api_entry) api = api_call_back();
    if (call->signal) raise(call->signal);
    if (options->on_run_end) options->on_run_end(options->context, call);
}

gdbg_status *wrapper_run(struct wrapper *wrapper, gdbg_call *call) {
    call->wrapper = wrapper;
    call->number = ++wrapper->calls;
    TRY(choose_action(wrapper, call));
    AUTO(gdbg_status) error = act(wrapper, call);
    if (!call->failure) call->failure = STEAL(error);
    announce_end(&wrapper->options, call);
    if (!call->recorder) return NULL;
    SCOPED(turn) turn = {0};
    TRY(engine_retake(call->engine, &call->caller, &turn));
    shared_debugger_forget_dump(wrapper->shared, call);
    return NULL;
}

// Filters

struct own_filter {
    gdbg_tensor_filter *test;
    void *context;
};

static gdbg_status *test_with_callback(const struct filter *filter, const struct filter_subject *subject,
                                       bool *passes) {
    const struct own_filter *own = filter->context;
    *passes = false;
    AUTO(gdbg_tensor) value = tensor_retain(subject->value);
    enum dump_value stored = value ? DUMP_STORED : subject->entry->value;
    if (stored == DUMP_UNINITIALISED || stored == DUMP_OPAQUE) return NULL;
    if (!value) TRY(dump_read_tensor(subject->dump, subject->entry, &value));
    if (dtype_kind(value->dtype) == KIND_OPAQUE) return NULL;
    SCOPED(api_entry) api = api_call_back();
    *passes = own->test(own->context, public_node(subject->tensor.node), (size_t)subject->tensor.slot, value);
    return NULL;
}

static gdbg_status *put_filter(struct filters *filters, const char *name, const char *expression,
                               struct own_filter own) {
    if (expression) return filters_add(filters, bytes_of(name), expression);
    struct own_filter *kept = arena_copy(&filters->strings, &own, 1, sizeof own);
    TRY(ALLOCATED(kept));
    return filters_put(filters, (struct filter){name, "the program's own test", .test = test_with_callback,
                                                .needs = NEEDS_ELEMENTS, .context = kept});
}

static gdbg_status *add_filter(const gdbg_session *session, const char *name, const char *expression,
                               struct own_filter own) {
    SCOPED(api_entry) api = api_enter();
    if (!session->wrapper) {
        SCOPED(filters) unused = {0};
        return put_filter(&unused, name, expression, own); // so that a mistake shows before the wrapper is switched on
    }
    struct shared_debugger *shared = session->wrapper->shared;
    struct caller caller = {0};
    SCOPED(turn) turn = {0};
    TRY(engine_take(session->engine, &caller, &turn));
    TRY(shared_debugger_take(shared, &caller));
    gdbg_status *status = put_filter(&shared->debugger->filters, name, expression, own);
    shared_debugger_leave(shared);
    return status;
}

gdbg_status *gdbg_session_add_tensor_filter(gdbg_session *session, const char *name, gdbg_tensor_filter *filter,
                                            void *context) {
    REQUIRE_SESSION(session);
    REQUIRE(name);
    REQUIRE(filter);
    return add_filter(session, name, NULL, (struct own_filter){filter, context});
}

gdbg_status *gdbg_session_add_tensor_filter_expression(gdbg_session *session, const char *name,
                                                       const char *expression) {
    REQUIRE_SESSION(session);
    REQUIRE(name);
    REQUIRE(expression);
    return add_filter(session, name, expression, (struct own_filter){0});
}

static gdbg_status *list_passing(const struct filter *filter, const struct dump *dump, struct thread_pool *pool,
                                 gdbg_tensor **out) {
    SCOPED(arena) arena = {0};
    AUTO_FREE string_list names = {0};
    for (size_t i = 0; i < dump->entries.count; i++) {
        const struct dump_entry *entry = &dump->entries.items[i];
        struct filter_subject subject = {entry->tensor, entry->device,  edge_list_has(&dump->fetches, entry->tensor),
                                         .dump = dump,  .entry = entry, .others.pool = pool};
        bool passes = false;
        TRY(filter->test(filter, &subject, &passes));
        if (!passes) continue;
        const char *name = arena_printf(&arena, "%s%s", EDGE_ARGS(entry->tensor));
        TRY(ALLOCATED(name));
        TRY(VEC_PUSH(&names, name));
    }
    return string_vector(names.items, names.count, out);
}

gdbg_status *gdbg_call_find_tensors(const gdbg_call *call, const char *filter, gdbg_tensor **out) {
    REQUIRE(call);
    REQUIRE(filter);
    REQUIRE(out);
    SCOPED(api_entry) api = api_enter();
    if (!call->recorder) return status_new(GDBG_FAILED_PRECONDITION, "the run has not been dumped");
    struct caller caller = {0};
    SCOPED(turn) turn = {0};
    TRY(engine_retake(call->engine, &caller, &turn));
    const struct debugger *debugger = call->wrapper->shared->debugger;
    const struct filter *found = NULL;
    TRY(filters_find(&debugger->filters, filter, &found));
    return list_passing(found, recorder_dump(call->recorder, MAIN_THREAD), debugger_pool(debugger), out);
}
