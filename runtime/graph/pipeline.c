#include "runtime/graph/pipeline.h"

#include "runtime/graph/node_traits.h"

const struct graph *node_callee(const struct node *node, int index) {
    const struct model *model = node->graph->model;
    for (int i = 0; i < node->attr_count; i++) {
        const struct attr *attr = &node->attrs[i];
        if (attr->kind != ATTR_FUNC || attr->name[0] == '_') continue;
        if (index < attr->count) return model_function(model, attr->strings[index]);
        index -= attr->count;
    }
    return index == 0 ? model_function(model, bytes_of(node->op->name)) : NULL;
}

void pipeline_free(struct pipeline *pipeline) {
    free(pipeline->functions.items);
    free(pipeline->initialisers.items);
}

struct pipeline_search {
    struct pipeline *pipeline;
    node_list pending;
    bool *met; // by node id
};

static void pipeline_search_free(struct pipeline_search *search) {
    free(search->pending.items);
    free(search->met);
}

static gdbg_status *meet(struct pipeline_search *search, const struct node *node) {
    if (search->met[node->id]) return NULL;
    search->met[node->id] = true;
    return VEC_PUSH(&search->pending, node);
}

static gdbg_status *add_functions(struct pipeline_search *search, const struct node *node) {
    struct pipeline *pipeline = search->pipeline;
    const struct graph *function = NULL;
    for (int index = 0; (function = node_callee(node, index)); index++) {
        size_t known = 0;
        while (known < pipeline->functions.count && pipeline->functions.items[known] != function) known++;
        if (known < pipeline->functions.count) continue;
        TRY(VEC_PUSH(&pipeline->functions, function));
        if (function->results.count == 1 && edge_dtype(function->results.items[0]) == DT_VARIANT)
            TRY(meet(search, function->results.items[0].node)); // it may be a dataset
    }
    return NULL;
}

static gdbg_status *follow_stage(struct pipeline_search *search, const struct node *node) {
    for (int i = 0; i < node->input_count; i++) {
        if (node->input_ports[i].dtype == DT_VARIANT) TRY(meet(search, node->inputs[i].node));
    }
    return add_functions(search, node);
}

// One that is shared by name, or that goes into a function, may be started elsewhere.
static gdbg_status *follow_iterator(struct pipeline_search *search, const struct node *iterator) {
    search->pipeline->guessed |= attr_string(iterator, "shared_name").size != 0;
    const node_list *nodes = &iterator->graph->nodes;
    for (size_t n = 0; n < nodes->count; n++) {
        const struct node *node = nodes->items[n];
        for (int i = 0; i < node->input_count; i++) {
            if (node->inputs[i].node != iterator) continue;
            if (node_purpose(node) == PURPOSE_START_ITERATOR) TRY(meet(search, node->inputs[0].node));
            if (node_purpose(node) == PURPOSE_START_ITERATOR) TRY(VEC_PUSH(&search->pipeline->initialisers, node));
            search->pipeline->guessed |= node_flow(node) != FLOW_KERNEL;
        }
    }
    return add_functions(search, iterator);
}

static gdbg_status *follow(struct pipeline_search *search, const struct node *node) {
    if (node->defect) return NULL;
    if (node_purpose(node) == PURPOSE_DATASET) return follow_stage(search, node);
    if (node_purpose(node) == PURPOSE_ITERATOR) return follow_iterator(search, node);
    if (node_flow(node) == FLOW_IDENTITY || node_flow(node) == FLOW_ENTER) return meet(search, node->inputs[0].node);
    // What a stage gives to its function has been met as the stage's input.
    bool is_given = false;
    for (size_t i = 0; node_flow(node) == FLOW_ARGUMENT && i < search->pipeline->functions.count; i++)
        is_given |= search->pipeline->functions.items[i] == node->graph;
    search->pipeline->guessed |= !is_given;
    return NULL;
}

static gdbg_status *take_everything(struct pipeline_search *search, const struct node *reader) {
    const struct model *model = reader->graph->model;
    search->pipeline->initialisers.count = 0;
    for (size_t id = 0; id < model->nodes.count; id++) {
        const struct node *node = model->nodes.items[id];
        if (node_purpose(node) == PURPOSE_DATASET) TRY(add_functions(search, node));
        if (node_purpose(node) == PURPOSE_START_ITERATOR && node->graph == reader->graph)
            TRY(VEC_PUSH(&search->pipeline->initialisers, node));
    }
    return NULL;
}

gdbg_status *pipeline_find(const struct node *reader, struct pipeline *out) {
    SCOPED(pipeline_search) search = {out};
    TRY(NEW(search.met, reader->graph->model->nodes.count));
    bool reads_data = reader->op->opset.dialect == DIALECT_TENSORFLOW; // any other calls only its own subgraphs
    if (reads_data && reader->input_count && !reader->defect) TRY(meet(&search, reader->inputs[0].node));
    TRY(add_functions(&search, reader));
    while (search.pending.count) TRY(follow(&search, search.pending.items[--search.pending.count]));
    return out->guessed ? take_everything(&search, reader) : NULL;
}
