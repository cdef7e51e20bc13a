#include "runtime/graph/builder.h"

#include "runtime/graph/unlinked.h"
#include "runtime/ops/traits.h"

#include <limits.h>

static gdbg_status *copy_string(struct model *model, const char *string, const char **out) {
    return ALLOCATED(*out = *string ? arena_string(&model->arena, bytes_of(string)) : "");
}

gdbg_status *model_new_node(struct model *model, struct graph *graph, const char *name, struct node **out) {
    if (graph_node(graph, bytes_of(name))) return INVALID("two nodes are named '%s'", name);
    if (model->nodes.count >= INT_MAX / 4) return INVALID("the graph is too large");
    struct node *node = NULL;
    TRY(ARENA_NEW(&model->arena, node, 1));
    *node = (struct node){.graph = graph, .device = "", .id = (int)model->nodes.count};
    TRY(copy_string(model, name, &node->name));
    TRY(VEC_PUSH(&model->nodes, node));
    TRY(VEC_PUSH(&graph->nodes, node));
    TRY(strmap_put(&graph->by_name, bytes_of(node->name), node));
    *out = node;
    return NULL;
}

gdbg_status *model_name_outputs(struct model *model, struct graph *graph, struct node *node, const char *const *names) {
    struct edge *edges = NULL;
    TRY(ARENA_NEW(&model->arena, edges, node->output_count));
    node->output_names = names;
    for (int slot = 0; slot < node->output_count; slot++) {
        edges[slot] = (struct edge){node, slot};
        TRY(strmap_put(&graph->by_value, bytes_of(names[slot]), &edges[slot]));
    }
    return NULL;
}

gdbg_status *model_add_node(struct model *model, struct graph *graph, const struct node_spec *spec) {
    if (!*spec->name) return INVALID("node %zu (op '%s') has no name", graph->nodes.count + 1, spec->op);
    if (!*spec->op) return INVALID("node '%s' has no op", spec->name);
    if (spec->input_count >= INT_MAX / 4 || spec->attr_count >= INT_MAX / 4) return INVALID("the graph is too large");
    struct node *node = NULL;
    TRY(model_new_node(model, graph, spec->name, &node));
    node->attrs = spec->attrs;
    node->attr_count = (int)spec->attr_count;
    TRY(copy_string(model, spec->device ? spec->device : "", &node->device));
    if (spec->defect) TRY(copy_string(model, spec->defect, &node->defect));

    struct unlinked names = {.graph = graph, .node = node, .opset = spec->opset, .input_count = spec->input_count};
    TRY(copy_string(model, spec->op, &names.op));
    TRY(ARENA_NEW(&model->arena, names.inputs, spec->input_count));
    for (size_t i = 0; i < spec->input_count; i++) TRY(copy_string(model, spec->inputs[i], &names.inputs[i]));

    return VEC_PUSH(&model->unlinked, names);
}

gdbg_status *model_add_function(struct model *model, const char *name, struct graph **out) {
    if (model_function(model, bytes_of(name))) return INVALID("two functions are named '%s'", name);
    struct graph *function = NULL;
    TRY(ARENA_NEW(&model->arena, function, 1));
    TRY(copy_string(model, name, &function->name));
    function->model = model;
    function->signature.traits = &no_traits;
    TRY(VEC_PUSH(&model->functions, function));
    TRY(strmap_put(&model->functions_by_name, bytes_of(function->name), function));
    *out = function;
    return NULL;
}

gdbg_status *model_add_arg(struct model *model, struct graph *function, const char *name, enum dtype dtype) {
    int64_t *values = arena_copy(&model->arena, (int64_t[]){dtype, (int64_t)function->args.count}, 2, sizeof *values);
    TRY(ALLOCATED(values));
    struct attr *attrs = NULL;
    TRY(ARENA_NEW(&model->arena, attrs, 2));
    attrs[0] = (struct attr){.name = "T", .kind = ATTR_TYPE, .count = 1, .ints = &values[0]};
    attrs[1] = (struct attr){.name = "index", .kind = ATTR_INT, .count = 1, .ints = &values[1]};
    TRY(model_add_node(model, function,
                       &(struct node_spec){.name = name, .op = "_Arg", .attrs = attrs, .attr_count = 2}));
    return VEC_PUSH(&function->args, function->nodes.items[function->nodes.count - 1]);
}

gdbg_status *model_add_result(struct model *model, struct graph *function, const char *name, enum dtype dtype,
                              const char *source) {
    struct unlinked names = {.graph = function, .result = {.dtype = dtype}};
    TRY(copy_string(model, name, &names.result.name));
    TRY(copy_string(model, source, &names.source));
    return VEC_PUSH(&model->unlinked, names);
}

gdbg_status *model_add_control_result(struct model *model, struct graph *function, const char *node) {
    struct unlinked names = {.graph = function, .result = {0}};
    TRY(copy_string(model, node, &names.source));
    return VEC_PUSH(&model->unlinked, names);
}
