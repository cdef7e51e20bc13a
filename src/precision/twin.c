#include "src/precision/twin.h"

#include "runtime/graph/node_traits.h"
#include "runtime/graph/titles.h"
#include "runtime/rewrite/copy.h"
#include "runtime/state/variable.h"
#include "runtime/tensor/convert.h"
#include "src/job/captured.h"
#include "src/job/find.h"
#include "src/values/containers.h"

void twin_free(struct twin *twin) {
    if (!twin) return;
    job_free(twin->job);
    session_free(twin->session);
    model_free(twin->model);
    free(twin->nodes);
    free(twin->origins);
    free(twin);
}

// The model

static struct job *original_job(const struct twin *twin) {
    return timeline_whole_job(&twin->debugger->driver.timeline, 1);
}

static struct edge moved(const struct twin *twin, struct edge tensor) {
    return (struct edge){twin->nodes[tensor.node->id], tensor.slot};
}

static bool has_mutable_table(const struct model *model) {
    for (size_t id = 0; id < model->nodes.count; id++) {
        if (node_purpose(model->nodes.items[id]) == PURPOSE_MUTABLE_TABLE) return true;
    }
    return false;
}

// The variables get the values that they have now, so a checkpoint need be read again only for its tables.
static gdbg_status *store_variables(const struct twin *twin) {
    struct model *model = twin->model;
    const node_list *nodes = &twin->debugger->model->main.nodes;
    model->stored_variables.count = 0;
    for (size_t i = 0; i < nodes->count; i++) {
        struct stored_variable stored = {twin->nodes[nodes->items[i]->id]};
        if (node_is_variable(stored.node) && !stored.node->defect)
            TRY(variable_value(twin->debugger->session, nodes->items[i], &stored.value));
        if (stored.value) TRY(VEC_PUSH(&model->stored_variables, stored));
    }
    if (has_mutable_table(model)) return NULL;
    size_t kept = 0;
    for (size_t i = 0; i < model->startup_runs.count; i++) {
        if (model->startup_runs.items[i].targets[0] != model->restore_op)
            model->startup_runs.items[kept++] = model->startup_runs.items[i];
    }
    model->startup_runs.count = kept;
    return NULL;
}

// The fetches come first, in the order of the jobs.
static gdbg_status *list_interface(const struct twin *twin, edge_list *out) {
    const struct model *model = twin->model;
    for (const struct job *job = original_job(twin); job; job = job->next_kind) {
        for (size_t i = 0; i < job->fetches.count; i++) TRY(VEC_PUSH(out, moved(twin, job->fetches.items[i])));
    }
    for (size_t i = 0; i < model->outputs.count; i++) TRY(VEC_PUSH(out, model->outputs.items[i].tensor));
    for (size_t i = 0; i < model->signatures.count; i++) {
        const struct signature *signature = &model->signatures.items[i];
        for (size_t k = 0; k < signature->output_count; k++) TRY(VEC_PUSH(out, signature->outputs[k].tensor));
    }
    return NULL;
}

// Any tensor may be fed, so a feed's may have changed its type.
static gdbg_status *move_feed(const struct twin *twin, struct feed *feed) {
    feed->tensor = moved(twin, feed->tensor);
    if (!dtype_can_be_retyped(feed->value->dtype) || !dtype_can_be_retyped(edge_dtype(feed->tensor))) return NULL;
    gdbg_tensor *value = NULL;
    TRY(tensor_convert(feed->value, edge_dtype(feed->tensor), &value));
    tensor_replace(&feed->value, value);
    return NULL;
}

static gdbg_status *move_job(const struct twin *twin, const struct job *source, const struct edge *fetches,
                             struct job **out) {
    TRY(job_copy(source, out));
    for (struct job *job = *out; job; job = job->next_kind) {
        for (size_t i = 0; i < job->feeds.count; i++) TRY(move_feed(twin, &job->feeds.items[i]));
        for (size_t i = 0; i < job->targets.count; i++) job->targets.items[i] = twin->nodes[job->targets.items[i]->id];
        if (!fetches) job->fetches.count = 0;
        for (size_t i = 0; i < job->fetches.count; i++) job->fetches.items[i] = *fetches++;
    }
    return NULL;
}

gdbg_status *twin_new(const struct debugger *debugger, const struct retyping *retyping, bool shows_all_digits,
                      struct twin **out) {
    AUTO(twin) twin = NULL;
    size_t count = debugger->model->nodes.count;
    TRY(NEW(twin, 1));
    twin->debugger = debugger;
    TRY(model_copy(debugger->model, &twin->model));
    TRY(NEW(twin->nodes, count));
    memory_copy(twin->nodes, twin->model->nodes.items, count * sizeof *twin->nodes);
    TRY(store_variables(twin));
    AUTO_FREE edge_list interface = {0};
    TRY(list_interface(twin, &interface));
    if (retyping) {
        struct retyping own = *retyping;
        own.interface = shows_all_digits ? NULL : &interface;
        TRY(model_retype(twin->model, &own));
    }
    TRY(NEW(twin->origins, twin->model->nodes.count));
    for (size_t id = 0; id < twin->model->nodes.count; id++) twin->origins[id] = -1;
    for (size_t id = 0; id < count; id++) twin->origins[twin->nodes[id]->id] = (int)id;
    TRY(move_job(twin, original_job(twin), interface.items, &twin->job));
    *out = STEAL(twin);
    return NULL;
}

// The session

static void ignore_notice(void *context, const char *prose) {
    (void)context;
    (void)prose;
}

// They fill tables and start iterators.
static gdbg_status *repeat_initialisers(const struct twin *twin) {
    static const struct notifier deaf = {ignore_notice};
    const struct init_log *original = &twin->debugger->init_log;
    AUTO(job) feeds = NULL;
    SCOPED(init_log) log = {0};
    TRY(move_job(twin, original->job, NULL, &feeds));
    TRY(init_log_begin(&log, twin->session, feeds, &deaf));
    for (size_t i = 0; i < original->initialisers.count; i++)
        TRY(init_log_run(&log, twin->nodes[original->initialisers.items[i]->id]));
    return NULL;
}

gdbg_status *twin_start(struct twin *twin) {
    const struct debugger *debugger = twin->debugger;
    const struct debugger_options *options = debugger->options;
    const struct model *model = twin->model;
    struct session_options settings = {(int)options->threads, (uint64_t)options->seed, options->allow_writes,
                                       debugger->notifier->interrupt};
    TRY(session_new(model, &settings, &twin->session));
    struct kernel_env *env = session_env(twin->session);
    env->replaying = true;
    env->inputs = &debugger->inputs;
    TRY(repeat_initialisers(twin));
    for (size_t i = 0; i < model->stored_variables.count; i++) {
        resource_id id = 0;
        TRY(variable_slot(env->store, model->stored_variables.items[i].node, &id));
        TRY(variable_assign(env->store, id, model->stored_variables.items[i].value));
    }
    return debugger->driver.starts_runners ? session_start_runners(twin->session) : NULL;
}

static gdbg_status *add_results(const struct twin *twin, uint64_t number, const struct run *run,
                                struct named_tensors *out) {
    const edge_list *fetches = &job_of_run(original_job(twin), number)->fetches;
    SCOPED(named_tensors) whole = {0}, spread = {0};
    SCOPED(text) name = {0};
    for (size_t i = 0; i < fetches->count; i++) {
        text_truncate(&name, 0);
        text_add_edge_title(&name, fetches->items[i]);
        TRY(text_status(&name));
        gdbg_tensor *value = run_results(run)[i];
        bool is_opaque = dtype_kind(value->dtype) == KIND_OPAQUE;
        if (!is_opaque || fetches->items[i].node->outputs[fetches->items[i].slot].containers)
            TRY(named_tensors_add(&whole, name.data, value));
    }
    TRY(containers_spread(&whole, &spread));
    for (size_t i = 0; i < spread.list.count; i++)
        TRY(named_tensors_add(out, spread.list.items[i].name, spread.list.items[i].tensor));
    return NULL;
}

gdbg_status *twin_run(struct twin *twin, uint64_t number, const struct observer *observer,
                      struct named_tensors *fetched, int *failed_at) {
    struct job *job = job_of_run(twin->job, number);
    AUTO(run) run = NULL;
    *failed_at = -1;
    TRY(job_plan(job, twin->session, NULL));
    TRY(job_set_variables(job, twin->session, number));
    TRY(job_start_run(job, number, &run));
    session_env(twin->session)->run = number;
    enum run_state state = RUN_FINISHED;
    gdbg_status *failure = session_resume(twin->session, run, observer, &state);
    if (failure && run_next_node(run)) *failed_at = twin->origins[run_next_node(run)->id];
    TRY(failure);
    if (state != RUN_FINISHED) return status_new(GDBG_CANCELLED, "interrupted");
    return add_results(twin, number, run, fetched);
}
