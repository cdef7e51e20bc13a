// What subgraphs and local functions have in common as functions of the model: a name, arguments and results.
#include "runtime/graph/builder.h"
#include "runtime/import/onnx/importer.h"

gdbg_status *onnx_check_nesting(int depth) {
    if (depth < DEEPEST_ONNX_NESTING) return NULL;
    return status_new(GDBG_UNIMPLEMENTED, "subgraphs and functions are nested more than %d deep", DEEPEST_ONNX_NESTING);
}

gdbg_status *onnx_new_function(struct onnx_scope *scope, const char *name) {
    struct onnx_importer *importer = scope->importer;
    TRY(onnx_check_nesting(scope->depth - 1));
    int *uses = strmap_get(&importer->name_uses, bytes_of(name));
    if (!uses) {
        TRY(ARENA_NEW(&importer->arena, uses, 1));
        *uses = 1;
        TRY(strmap_put(&importer->name_uses, bytes_of(name), uses));
    }
    const char *own = name;
    while (model_function(importer->model, bytes_of(own)))
        TRY(ALLOCATED(own = arena_printf(&importer->arena, "%s#%d", name, ++*uses)));
    TRY(model_add_function(importer->model, own, &scope->graph));
    scope->graph->signature.name = scope->graph->name;
    scope->graph->signature.known = true; // which tells model_link that nothing is left to do
    return NULL;
}

gdbg_status *onnx_add_argument(struct onnx_scope *scope, const char *op, const char *name, struct port type) {
    struct node *node = NULL;
    TRY(onnx_add_source(scope, op, name, type, NULL, 0, &node));
    return VEC_PUSH(&scope->graph->args, node);
}

gdbg_status *onnx_add_result(struct onnx_scope *scope, const char *name) {
    struct edge result = graph_value(scope->graph, bytes_of(name));
    if (!result.node) return INVALID("nothing in the graph makes its output '%s'", name);
    return VEC_PUSH(&scope->graph->results, result);
}

gdbg_status *onnx_keep_results(const struct node *caller, struct graph *function) {
    edge_list *results = &function->results;
    int needed = caller->output_count ? caller->output_positions[caller->output_count - 1] + 1 : 0;
    if ((size_t)needed > results->count)
        return INVALID("'%s' has %zu results, but %d are needed", function->name, results->count, needed);
    for (int slot = 0; slot < caller->output_count; slot++)
        results->items[slot] = results->items[caller->output_positions[slot]];
    results->count = (size_t)caller->output_count;
    return NULL;
}

void onnx_settle_input(struct node *caller, int input, const struct node *argument) {
    struct edge source = caller->inputs[input];
    if (!edge_dtype(source)) source.node->outputs[source.slot] = argument->outputs[0];
    caller->input_ports[input] = source.node->outputs[source.slot];
}
