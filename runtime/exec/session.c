#include "runtime/exec/session.h"

#include "runtime/state/variable.h"

struct session {
    const struct model *model;
    struct kernel_registry registry;
    struct kernel_env env;
    const atomic_bool *interrupt;
};

gdbg_status *session_new(const struct model *model, const struct session_options *options, struct session **out) {
    AUTO(session) session = NULL;
    TRY(NEW(session, 1));
    session->model = model;
    session->interrupt = options->interrupt;
    session->env = (struct kernel_env){.seed = options->seed,
                                       .allow_writes = options->allow_writes,
                                       .print = options->print,
                                       .print_context = options->print_context};
    TRY(kernel_registry_init(&session->registry));
    TRY(thread_pool_new(options->threads, &session->env.pool));
    TRY(store_new(STORE_SESSION, &session->env.store));
    *out = STEAL(session);
    return NULL;
}

void session_free(struct session *session) {
    if (!session) return;
    store_free(session->env.store);
    thread_pool_free(session->env.pool);
    kernel_registry_free(&session->registry);
    free(session);
}

gdbg_status *session_start_up(struct session *session) {
    const struct model *model = session->model;
    for (size_t i = 0; i < model->stored_variables.count; i++) {
        const struct stored_variable *stored = &model->stored_variables.items[i];
        resource_id id = 0;
        TRY(variable_slot(session->env.store, stored->node, &id));
        TRY(variable_assign(session->env.store, id, stored->value));
    }
    for (size_t i = 0; i < model->startup_runs.count; i++) {
        const struct startup_run *run = &model->startup_runs.items[i];
        struct run_request request = {.feeds = run->feeds,
                                      .feed_count = run->feed_count,
                                      .targets = run->targets,
                                      .target_count = run->target_count};
        TRY(status_prefix(session_run(session, &request, run->values, NULL), "%s", run->purpose));
    }
    return NULL;
}

const struct model *session_model(const struct session *session) { return session->model; }

struct kernel_env *session_env(struct session *session) {
    return &session->env;
}

gdbg_status *session_plan(struct session *session, const struct run_request *request, struct plan **out) {
    return plan_new(session->model, &session->registry, &session->env, request, out);
}

gdbg_status *session_resume(struct session *session, struct run *run, const struct observer *observer,
                            enum run_state *state) {
    TRY(run_resume(run, observer, session->interrupt, state));
    if (*state != RUN_BLOCKED) return NULL;
    const char *node = run_next_node(run)->name, *queue = store_owner(session->env.store, run_blocked_on(run))->name;
    gdbg_status *status =
        status_new(GDBG_DEADLOCK, "'%s' waits on the queue '%s', and nothing else is running", node, queue);
    return status_detail(status_detail(status, STATUS_NODE, node), STATUS_QUEUE, queue);
}

gdbg_status *session_run(struct session *session, const struct run_request *request, gdbg_tensor *const *feeds,
                         gdbg_tensor **results) {
    AUTO(plan) plan = NULL;
    TRY(session_plan(session, request, &plan));
    AUTO(run) run = NULL;
    TRY(run_new(plan, feeds, &run));
    enum run_state state = RUN_FINISHED;
    TRY(session_resume(session, run, NULL, &state));
    if (state != RUN_FINISHED) return status_new(GDBG_CANCELLED, "interrupted");
    for (size_t i = 0; i < request->fetch_count; i++) results[i] = tensor_retain(run_results(run)[i]);
    return NULL;
}
