#include "runtime/graph/model.h"

#include "runtime/graph/builder.h"
#include "runtime/tensor/object.h"

gdbg_status *model_new(struct model **out) {
    struct model *model = NULL;
    TRY(NEW(model, 1));
    model->main.model = model;
    model->path = model->format = "";
    *out = model;
    return NULL;
}

void graph_free(struct graph *graph) {
    free(graph->nodes.items);
    free(graph->args.items);
    free(graph->results.items);
    free(graph->control_results.items);
    strmap_free(&graph->by_name);
    strmap_free(&graph->by_value);
}

void model_free(struct model *model) {
    if (!model) return;
    graph_free(&model->main);
    for (size_t i = 0; i < model->functions.count; i++) graph_free(model->functions.items[i]);
    for (size_t i = 0; i < model->tensors.count; i++) tensor_release(model->tensors.items[i]);
    strmap_free(&model->functions_by_name);
    strmap_free(&model->ops_by_name);
    free(model->functions.items);
    free(model->nodes.items);
    free(model->tensors.items);
    for (size_t i = 0; i < model->weights_files.count; i++) object_release(model->weights_files.items[i]);
    free(model->weights_files.items);
    free(model->opsets.items);
    free(model->inputs.items);
    free(model->outputs.items);
    free(model->inner_values.items);
    text_free(&model->outline);
    free(model->signatures.items);
    free(model->stored_variables.items);
    free(model->restored_variables.items);
    free(model->checkpoint_extras.items);
    input_files_free(&model->files);
    free(model->startup_runs.items);
    free(model->queue_runners.items);
    free(model->notices.items);
    free(model->source_files.items);
    strmap_free(&model->source_files_by_path);
    free(model->unlinked.items);
    arena_free(&model->arena);
    free(model);
}

const struct graph *model_function(const struct model *model, struct bytes name) {
    return strmap_get(&model->functions_by_name, name);
}

static const struct declared_value *find_declaration(const struct declared_value *values, size_t count,
                                                     struct edge tensor) {
    for (size_t i = 0; i < count; i++) {
        if (edge_equal(values[i].tensor, tensor)) return &values[i];
    }
    return NULL;
}

const struct declared_value *model_declaration(const struct model *model, struct edge tensor) {
    const struct declared_value *found = find_declaration(model->inputs.items, model->inputs.count, tensor);
    if (!found) found = find_declaration(model->outputs.items, model->outputs.count, tensor);
    return found ? found : find_declaration(model->inner_values.items, model->inner_values.count, tensor);
}

gdbg_status *model_add_notice(struct model *model, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *notice = arena_vprintf(&model->arena, format, arguments);
    va_end(arguments);
    TRY(ALLOCATED(notice));
    return VEC_PUSH(&model->notices, notice);
}

gdbg_status *model_keep_tensor(struct model *model, gdbg_tensor *tensor) {
    gdbg_status *status = VEC_PUSH(&model->tensors, tensor);
    if (status) tensor_release(tensor);
    return status;
}
