#include "ui/library/engine.h"

#include "runtime/graph/names.h"
#include "ui/library/api_entry.h"

void engine_tell(const struct engine *engine, const struct node *node, struct bytes text) {
    if (!engine->options.on_message) return;
    SCOPED(text) terminated = {0};
    text_append(&terminated, text.data, text.size);
    SCOPED(api_entry) api = api_call_back();
    engine->options.on_message(engine->options.context, public_node(node), text_string(&terminated), terminated.size);
}

static void print(void *context, const struct node *node, struct bytes text) {
    const struct engine *engine = context;
    if (engine->notifier) engine->notifier->output(engine->notifier->context, text);
    engine_tell(engine, node, text);
}

gdbg_status *engine_new(struct model *model, const gdbg_session_options *options, struct engine **out) {
    AUTO(model) owned = model;
    AUTO(engine) engine = NULL;
    TRY(NEW(engine, 1));
    session_lock_init(&engine->lock);
    engine->generation = process_generation();
    engine->graph = (struct gdbg_graph){STEAL(owned)};
    engine->options = (gdbg_session_options){.on_message = options->on_message, .context = options->context};
    for (size_t i = 0; i < model->notices.count; i++) engine_tell(engine, NULL, bytes_of(model->notices.items[i]));
    struct session_options own = {.threads = (int)MIN(options->threads, (uint32_t)INT32_MAX),
                                  .seed = options->seed,
                                  .allow_writes = options->allow_writes,
                                  .print = print,
                                  .print_context = engine,
                                  .device = options->device};
    TRY(session_new(model, &own, &engine->session));
    TRY(session_start_up(engine->session));
    *out = STEAL(engine);
    return NULL;
}

void engine_free(struct engine *engine) {
    if (!engine) return;
    session_lock_free(&engine->lock);
    for (size_t i = 0; i < engine->plans.count; i++) plan_free(engine->plans.items[i]);
    free(engine->plans.items);
    strmap_free(&engine->plans_by_key);
    arena_free(&engine->keys);
    session_free(engine->session);
    model_free(engine->graph.model);
    free(engine);
}

// Turns

uint64_t engine_state(const struct engine *engine) {
    return store_version(session_env(engine->session)->store) + engine->events;
}

gdbg_status *engine_retake(struct engine *engine, struct caller *caller, struct turn *turn) {
    TRY(expect_not_inherited(engine->generation, "session")); // a callback may have forked
    TRY(session_lock_take(&engine->lock, caller));
    turn->engine = engine;
    session_hand_over(engine->session, caller_interrupt(caller));
    return NULL;
}

gdbg_status *engine_take(struct engine *engine, struct caller *caller, struct turn *turn) {
    if (engine->lock.closed) return status_new(GDBG_FAILED_PRECONDITION, "the session is closed");
    return engine_retake(engine, caller, turn);
}

void turn_free(struct turn *turn) {
    if (turn->engine) session_lock_give(&turn->engine->lock, engine_state(turn->engine));
    turn->engine = NULL;
}

gdbg_status *engine_wait(struct engine *engine, struct caller *caller, const gdbg_status *deadlock,
                         const atomic_int *also) {
    uint64_t state = engine_state(engine);
    session_lock_await(&engine->lock, state, also);
    session_hand_over(engine->session, caller_interrupt(caller));
    gdbg_status *status = session_lock_check(&engine->lock);
    if (!status) return NULL;
    for (int i = 0; i < STATUS_DETAIL_COUNT; i++) status_detail(status, (enum status_detail)i, deadlock->details[i]);
    return status_append(status, ": %s", deadlock->message);
}

// Requests

static gdbg_status *check_names(const char *const *names, size_t count, const char *member) {
    if (count && !names) return INVALID("the request's `%s` is NULL, but has a count of %zu", member, count);
    for (size_t i = 0; i < count; i++) {
        if (!names[i]) return INVALID("the request's `%s[%zu]` is NULL", member, i);
    }
    return NULL;
}

static gdbg_status *find_tensors(const struct model *model, const char *const *names, size_t count, const char *member,
                                 edge_list *out) {
    TRY(check_names(names, count, member));
    TRY(VEC_RESERVE(out, count));
    for (; out->count < count; out->count++) TRY(model_find_tensor(model, names[out->count], &out->items[out->count]));
    return NULL;
}

gdbg_status *engine_resolve(const struct engine *engine, const gdbg_request *request, struct resolved *out) {
    const struct model *model = engine->graph.model;
    TRY(find_tensors(model, request->feeds, request->feed_count, "feeds", &out->feeds));
    TRY(find_tensors(model, request->fetches, request->fetch_count, "fetches", &out->fetches));
    TRY(check_names(request->targets, request->target_count, "targets"));
    for (size_t i = 0; i < request->target_count; i++) {
        const struct node *target = NULL;
        TRY(model_find_node(model, request->targets[i], &target));
        TRY(VEC_PUSH(&out->targets, target));
    }
    out->request = (struct run_request){out->feeds.items, out->fetches.items, out->targets.items,
                                        out->feeds.count, out->fetches.count, out->targets.count};
    return NULL;
}

void resolved_free(struct resolved *resolved) {
    free(resolved->feeds.items);
    free(resolved->fetches.items);
    free(resolved->targets.items);
}

static void add_edges(struct text *key, const struct edge *edges, size_t count) {
    text_append(key, &count, sizeof count);
    for (size_t i = 0; i < count; i++) text_append(key, (int[]){edges[i].node->id, edges[i].slot}, 2 * sizeof(int));
}

static void add_nodes(struct text *key, const struct node *const *nodes, size_t count) {
    text_append(key, &count, sizeof count);
    text_append(key, nodes, count * sizeof *nodes);
}

gdbg_status *engine_plan(struct engine *engine, const struct run_request *request, struct plan **out) {
    SCOPED(text) key = {0};
    add_edges(&key, request->feeds, request->feed_count);
    add_edges(&key, request->fetches, request->fetch_count);
    add_nodes(&key, request->targets, request->target_count);
    add_nodes(&key, request->done, request->done_count);
    TRY(text_status(&key));
    if ((*out = strmap_get(&engine->plans_by_key, text_bytes(&key)))) return NULL;

    AUTO(plan) plan = NULL;
    TRY(session_plan(engine->session, request, &plan));
    if (plan_warning(plan)) engine_tell(engine, NULL, bytes_of(plan_warning(plan)));
    struct bytes kept = {arena_string(&engine->keys, text_bytes(&key)), key.size};
    TRY(ALLOCATED(kept.data));
    TRY(VEC_RESERVE(&engine->plans, 1));
    TRY(strmap_put(&engine->plans_by_key, kept, plan));
    *out = engine->plans.items[engine->plans.count++] = STEAL(plan);
    return NULL;
}
