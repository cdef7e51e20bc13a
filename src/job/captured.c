#include "src/job/captured.h"

#include "runtime/graph/names.h"
#include "runtime/import/capture.h"
#include "runtime/state/variable.h"

static gdbg_status *add_feeds(struct job *job, const struct model *model, const struct capture_file *file,
                              bool per_run) {
    SCOPED(named_tensors) arrays = {0};
    TRY(capture_file_read(file, &arrays));
    for (size_t i = 0; i < arrays.list.count; i++) {
        const char *key = file->keys.items[i];
        struct feed feed = {
            .value = arrays.list.items[i].tensor, .capture = per_run ? model->capture : NULL, .key = key};
        TRY(capture_find_tensor(model, key, &feed.tensor));
        feed.from_file = !capture_parameter_of(model, feed.tensor);
        TRY(status_prefix(job_feed_as(job, feed), "%s: '%s'", file->path, key));
    }
    return NULL;
}

static gdbg_status *add_fetches(struct job *job, const struct model *model, struct name_list names, bool of_variables) {
    for (size_t i = 0; i < names.count; i++) {
        struct edge tensor = {0};
        TRY(capture_find_tensor(model, names.items[i], &tensor));
        if (of_variables || !node_is_variable(tensor.node)) TRY(job_fetch(job, tensor));
    }
    return NULL;
}

gdbg_status *job_follow_capture(struct job *job, const struct model *model, size_t kind) {
    const struct capture_run *run = model->capture->runs;
    while (run->kind != kind) run++;
    job->capture = model->capture;
    TRY(add_feeds(job, model, &model->capture->feeds, false));
    TRY(add_feeds(job, model, &run->feeds, true));
    TRY(add_fetches(job, model, run->fetches, true));
    TRY(add_fetches(job, model, run->recorded.keys, false));
    for (size_t i = 0; i < run->targets.count; i++) {
        const struct node *node = NULL;
        TRY(model_find_node(model, run->targets.items[i], &node));
        if (!node_list_has(&job->targets, node)) TRY(VEC_PUSH(&job->targets, node));
    }
    return NULL;
}

bool job_sets_variables(const struct job *job, uint64_t run) {
    const struct capture_run *captured = capture_run(job->capture, run);
    return captured && captured->state.keys.count;
}

bool job_ever_sets(const struct job *job, const struct node *variable) {
    for (size_t run = 0; job->capture && run < job->capture->run_count; run++) {
        struct name_list keys = job->capture->runs[run].state.keys;
        for (size_t i = 0; i < keys.count; i++) {
            if (graph_find(variable->graph, bytes_of(keys.items[i])).node == variable) return true;
        }
    }
    return false;
}

gdbg_status *job_set_variables(const struct job *job, struct session *session, uint64_t run) {
    if (!job_sets_variables(job, run)) return NULL;
    const struct capture_file *file = &capture_run(job->capture, run)->state;
    struct store *store = session_env(session)->store;
    SCOPED(named_tensors) arrays = {0};
    TRY(capture_file_read(file, &arrays));
    for (size_t i = 0; i < arrays.list.count; i++) {
        struct stored_variable stored = {0};
        TRY(status_prefix(capture_variable(session_model(session), &arrays.list.items[i], &stored), "%s", file->path));
        AUTO(gdbg_tensor) value = stored.value;
        resource_id id = 0;
        TRY(variable_slot(store, stored.node, &id));
        // One that stays as it is keeps its history, which `why` may follow.
        if (!tensor_identical(variable_peek_in_place(store, id), value)) TRY(variable_assign(store, id, value));
    }
    return NULL;
}
