#include "runtime/exec/session.h"

#include "runtime/device/device.h"
#include "runtime/exec/placer.h"
#include "runtime/exec/scheduler.h"
#include "runtime/graph/node_traits.h"
#include "runtime/state/variable.h"

struct session {
    const struct model *model;
    struct kernel_registry registry;
    struct kernel_env env;
    struct scheduler scheduler;
    bool *on_device;
    size_t placed; // how many nodes that is for
};

struct session_snapshot {
    struct store_snapshot *store; // or else:
    VEC(struct session_change {
        resource_id slot;
        struct object *object;
    }) changes;
    struct turns turns;
    size_t runner_count;
    struct runner_progress runners[];
};

// Nodes that have been placed stay where they are when the model is extended.
static gdbg_status *place_new_nodes(struct session *session) {
    size_t count = session->model->nodes.count;
    if (!session->env.device || session->placed == count) return NULL;
    AUTO_FREE bool *on_device = NULL;
    TRY(NEW(on_device, count));
    TRY(placer_place(session->model, &session->registry, on_device));
    memory_copy(on_device, session->on_device, session->placed * sizeof *on_device);
    free(session->on_device);
    session->env.on_device = session->on_device = STEAL(on_device);
    session->placed = count;
    return NULL;
}

gdbg_status *session_new(const struct model *model, const struct session_options *options, struct session **out) {
    AUTO(session) session = NULL;
    TRY(NEW(session, 1));
    session->model = model;
    session->env = (struct kernel_env){.seed = options->seed,
                                       .allow_writes = options->allow_writes,
                                       .print = options->print,
                                       .print_context = options->print_context};
    TRY(kernel_registry_init(&session->registry));
    if (options->device) TRY(device_open(options->device, &session->env.device));
    TRY(place_new_nodes(session));
    TRY(thread_pool_new(options->threads, &session->env.pool));
    TRY(store_new(STORE_SESSION, &session->env.store));
    session->scheduler = (struct scheduler){model, &session->registry, &session->env, options->interrupt};
    TRY(scheduler_init(&session->scheduler));
    *out = STEAL(session);
    return NULL;
}

void session_free(struct session *session) {
    if (!session) return;
    scheduler_free(&session->scheduler);
    store_free(session->env.store);
    thread_pool_free(session->env.pool);
    kernel_registry_free(&session->registry);
    free(session->on_device);
    free(session);
}

static gdbg_status *excuse(const struct kernel_env *env, const struct startup_run *run, gdbg_status *failure) {
    if (failure->code == GDBG_RESOURCE_EXHAUSTED || failure->code == GDBG_CANCELLED) return failure;
    if (env->print) env->print(env->print_context, run->targets[0], bytes_of(failure->message));
    status_free(failure);
    return NULL;
}

static gdbg_status *put_stored_variables(struct session *session) {
    const struct model *model = session->model;
    for (size_t i = 0; i < model->stored_variables.count; i++) {
        const struct stored_variable *stored = &model->stored_variables.items[i];
        resource_id id = 0;
        TRY(variable_slot(session->env.store, stored->node, &id));
        TRY(variable_assign(session->env.store, id, stored->value));
    }
    return NULL;
}

gdbg_status *session_start_up(struct session *session) {
    const struct model *model = session->model;
    TRY(put_stored_variables(session));
    for (size_t i = 0; i < model->startup_runs.count; i++) {
        const struct startup_run *run = &model->startup_runs.items[i];
        struct run_request request = {.feeds = run->feeds,
                                      .feed_count = run->feed_count,
                                      .targets = run->targets,
                                      .target_count = run->target_count};
        gdbg_status *failure = status_prefix(session_run(session, &request, run->values, NULL), "%s", run->purpose);
        TRY(failure && run->optional ? excuse(&session->env, run, failure) : failure);
    }
    // A capture's initialisers ran long before its variables were recorded.
    return model->capture ? put_stored_variables(session) : NULL;
}

const struct model *session_model(const struct session *session) { return session->model; }

struct kernel_env *session_env(struct session *session) {
    return &session->env;
}

const char *session_device_of(const struct session *session, const struct node *node) {
    return device_name((size_t)node->id < session->placed && session->on_device[node->id] ? session->env.device : NULL);
}

const struct kernel_registry *session_registry(const struct session *session) { return &session->registry; }

gdbg_status *session_add_kernels(struct session *session, const struct kernel_def *table) {
    TRY(kernel_registry_add(&session->registry, table));
    session->placed = 0; // an added row may not run where the one that it replaces did
    return place_new_nodes(session);
}

bool session_can_run(const struct session *session, const struct node *node) {
    return node_flow(node) != FLOW_KERNEL || model_function(session->model, bytes_of(node->op->name)) ||
           kernel_choose(&session->registry, node).def;
}

gdbg_status *session_plan(struct session *session, const struct run_request *request, struct plan **out) {
    TRY(place_new_nodes(session));
    return plan_new(session->model, &session->registry, &session->env, request, out);
}

gdbg_status *session_resume(struct session *session, struct run *run, const struct observer *observer,
                            enum run_state *state) {
    return scheduler_resume(&session->scheduler, run, observer, state);
}

void session_hand_over(struct session *session, const atomic_bool *interrupt) {
    struct scheduler *scheduler = &session->scheduler;
    scheduler->interrupt = interrupt;
    scheduler->turns.main_stalled_at = NEVER;
    for (size_t i = 0; i < scheduler->count; i++) scheduler->runners[i].observer = NULL;
}

gdbg_status *session_run(struct session *session, const struct run_request *request, gdbg_tensor *const *feeds,
                         gdbg_tensor **results) {
    AUTO(plan) plan = NULL;
    TRY(session_plan(session, request, &plan));
    AUTO(run) run = NULL;
    TRY(run_new(plan, feeds, &run));
    enum run_state state = RUN_FINISHED;
    TRY(run_resume(run, NULL, session->scheduler.interrupt, &state));
    if (state == RUN_BLOCKED) TRY(session_resume(session, run, NULL, &state));
    if (state != RUN_FINISHED) return status_new(GDBG_CANCELLED, "interrupted");
    for (size_t i = 0; results && i < request->fetch_count; i++) results[i] = tensor_retain(run_results(run)[i]);
    return NULL;
}

gdbg_status *session_start_runners(struct session *session) { return scheduler_start(&session->scheduler); }

gdbg_status *session_stop_runners(struct session *session) {
    if (!session->scheduler.turns.started) return NULL;
    AUTO(gdbg_status) failure = scheduler_stop(&session->scheduler);
    for (size_t i = 0; i < session->model->queue_runners.count; i++) {
        const struct queue_runner_def *def = &session->model->queue_runners.items[i];
        const struct node *cancel = def->cancel ? def->cancel : def->close;
        struct run_request request = {.targets = &cancel, .target_count = cancel != NULL};
        AUTO(plan) plan = NULL;
        TRY(session_plan(session, &request, &plan));
        AUTO(run) run = NULL;
        TRY(run_new(plan, NULL, &run));
        AUTO(gdbg_status) error = run_resume(run, NULL, NULL, &(enum run_state){0});
        if (error && error->code != GDBG_CANCELLED) return STEAL(error); // Cancelled: it was closed already
    }
    return STEAL(failure);
}

bool session_has_runners(const struct session *session) {
    return session->scheduler.turns.started && session->scheduler.count > 0;
}

size_t session_thread_count(const struct session *session) { return session->scheduler.count; }

struct thread_info session_thread(const struct session *session, size_t index) {
    const struct runner *runner = &session->scheduler.runners[index];
    const struct runner_progress *progress = &runner->progress;
    bool blocked = progress->state == THREAD_BLOCKED;
    return (struct thread_info){
        .name = runner->name,
        .state = progress->state,
        .queue = runner->def->queue,
        .enqueue = runner->enqueue,
        .run = progress->run,
        .completed_runs = progress->completed,
        .waits_on = blocked ? store_owner(session->env.store, run_wait_at(progress->run, 0).queue) : NULL,
        .error = progress->error,
    };
}

const char *thread_state_name(enum thread_state state) {
    static const char *const names[] = {"not started", "ready", "blocked", "finished", "failed"};
    return names[state];
}

void session_observe_thread(struct session *session, size_t index, const struct observer *observer) {
    session->scheduler.runners[index].observer = observer;
}

struct run *session_stopped_run(const struct session *session, size_t *thread) {
    *thread = session->scheduler.stopped;
    return *thread == MAIN_THREAD ? NULL : session->scheduler.runners[*thread].progress.run;
}

static gdbg_status *snapshot_new(size_t runner_count, struct session_snapshot **out) {
    TRY(ALLOCATED(*out = memory_zeroed(1, sizeof **out + runner_count * sizeof(struct runner_progress))));
    (*out)->runner_count = runner_count;
    return NULL;
}

static gdbg_status *snapshot_runners(const struct scheduler *scheduler, struct session_snapshot **snapshot) {
    TRY(snapshot_new(scheduler->count, snapshot));
    (*snapshot)->turns = scheduler->turns;
    for (size_t i = 0; i < scheduler->count; i++) {
        TRY(runner_progress_copy(&(*snapshot)->runners[i], &scheduler->runners[i].progress));
    }
    return NULL;
}

gdbg_status *session_snapshot(const struct session *session, struct session_snapshot **out) {
    AUTO(session_snapshot) snapshot = NULL;
    TRY(snapshot_runners(&session->scheduler, &snapshot));
    TRY(store_snapshot(session->env.store, &snapshot->store));
    *out = STEAL(snapshot);
    return NULL;
}

gdbg_status *session_snapshot_changes(const struct session *session, const struct store_snapshot *earlier,
                                      struct session_snapshot **out) {
    const struct store *store = session->env.store;
    AUTO(session_snapshot) snapshot = NULL;
    TRY(snapshot_runners(&session->scheduler, &snapshot));
    for (size_t i = 0; i < store_slot_count(store); i++) {
        struct session_change change = {store_id_at(store, i),
                                        (struct object *)store_peek(store, store_id_at(store, i))};
        if (change.object == store_snapshot_peek(earlier, i)) continue;
        TRY(VEC_PUSH(&snapshot->changes, change));
        object_retain(change.object);
    }
    *out = STEAL(snapshot);
    return NULL;
}

gdbg_status *session_restore(struct session *session, const struct session_snapshot *snapshot) {
    struct scheduler *scheduler = &session->scheduler;
    AUTO(session_snapshot) spare = NULL;
    TRY(snapshot_new(scheduler->count, &spare));
    for (size_t i = 0; i < scheduler->count; i++) TRY(runner_progress_copy(&spare->runners[i], &snapshot->runners[i]));
    for (size_t i = 0; i < scheduler->count; i++) {
        struct runner_progress replaced = scheduler->runners[i].progress;
        scheduler->runners[i].progress = spare->runners[i];
        spare->runners[i] = replaced;
    }
    scheduler->turns = snapshot->turns;
    scheduler->stopped = MAIN_THREAD;
    if (snapshot->store) store_restore(session->env.store, snapshot->store);
    for (size_t i = 0; i < snapshot->changes.count; i++) {
        const struct session_change *change = &snapshot->changes.items[i];
        store_put(session->env.store, change->slot, object_retain(change->object));
    }
    return NULL;
}

const struct store_snapshot *session_snapshot_store(const struct session_snapshot *snapshot) { return snapshot->store; }

void session_snapshot_free(struct session_snapshot *snapshot) {
    if (!snapshot) return;
    for (size_t i = 0; i < snapshot->runner_count; i++) runner_progress_free(&snapshot->runners[i]);
    store_snapshot_free(snapshot->store);
    for (size_t i = 0; i < snapshot->changes.count; i++) object_release(snapshot->changes.items[i].object);
    free(snapshot->changes.items);
    free(snapshot);
}
