#include "runtime/import/extend.h"

#include "proto/text_format.h"
#include "runtime/graph/builder.h"
#include "runtime/import/detect.h"
#include "runtime/import/graph_def.h"

// How long the model's lists were.
struct way_back {
    size_t nodes, main_nodes, functions, tensors;
};

// What the new nodes took from the arena stays there, out of reach.
static void go_back(struct model *model, const struct way_back *way_back) {
    while (model->functions.count > way_back->functions) graph_free(model->functions.items[--model->functions.count]);
    while (model->tensors.count > way_back->tensors) tensor_release(model->tensors.items[--model->tensors.count]);
    model->nodes.count = way_back->nodes;
    model->main.nodes.count = way_back->main_nodes;
    model->unlinked.count = 0;
    strmap_clear(&model->main.by_name);
    for (size_t i = 0; i < model->main.nodes.count; i++) {
        struct node *node = model->nodes.items[model->main.nodes.items[i]->id];
        status_free(strmap_put(&model->main.by_name, bytes_of(node->name), node));
    }
    strmap_clear(&model->functions_by_name);
    for (size_t i = 0; i < model->functions.count; i++) {
        struct graph *function = model->functions.items[i];
        status_free(strmap_put(&model->functions_by_name, bytes_of(function->name), function));
    }
}

gdbg_status *model_extend(struct model *model, struct bytes graph_def) {
    if (!graph_def.size) return NULL;
    struct file_format format = {0};
    TRY(detect_format(graph_def, &format));
    if (format.kind != FILE_GRAPH_DEF) return INVALID("a graph is extended with a GraphDef, not a %s", format.name);
    SCOPED(text) encoded = {0};
    if (format.text_schema) {
        TRY(text_format_encode(format.text_schema, &(struct mapped_file){graph_def}, &encoded));
        graph_def = text_bytes(&encoded);
    }
    struct way_back way_back = {model->nodes.count, model->main.nodes.count, model->functions.count,
                                model->tensors.count};
    int producer = model->producer;
    gdbg_status *status = graph_def_import(model, graph_def, NULL);
    if (!status) status = model_link(model);
    if (status) go_back(model, &way_back);
    if (status || way_back.nodes) model->producer = producer;
    return status;
}
