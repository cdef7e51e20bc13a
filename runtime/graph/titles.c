#include "runtime/graph/titles.h"

#include "runtime/graph/names.h"
#include "runtime/graph/node_traits.h"
#include "runtime/graph/pipeline.h"

#include <ctype.h>

struct bytes function_stem(const char *name) {
    static const char prefix[] = TRACED_FUNCTION_PREFIX;
    if (bytes_start_with(bytes_of(name), bytes_of(prefix)) && name[strlen(prefix)]) name += strlen(prefix);
    size_t length = strlen(name), end = length;
    while (end && isdigit((unsigned char)name[end - 1])) end--;
    return (struct bytes){name, end > 1 && end < length && name[end - 1] == '_' ? end - 1 : length};
}

struct bytes function_title(const struct graph *function) {
    const struct model *model = function->model;
    if (model->dialect != DIALECT_TENSORFLOW) return bytes_of(function->name);
    struct bytes stem = function_stem(function->name);
    for (size_t i = 0; i < model->functions.count; i++) {
        const struct graph *other = model->functions.items[i];
        if (other != function && bytes_equal(function_stem(other->name), stem)) return bytes_of(stem.data);
    }
    return stem;
}

static const char *key_among(const struct binding *bindings, size_t count, struct edge edge) {
    for (size_t i = 0; i < count; i++) {
        if (edge_equal(bindings[i].tensor, edge)) return bindings[i].key;
    }
    return NULL;
}

const char *edge_key(struct edge edge) {
    const struct signature *signature = edge.node->graph->model->signature;
    if (!signature) return NULL;
    const char *key = key_among(signature->outputs, signature->output_count, edge);
    return key ? key : key_among(signature->inputs, signature->input_count, edge);
}

// A key that is also another node's name would send the reader to that node.
const char *edge_title(struct edge edge) {
    const struct model *model = edge.node->graph->model;
    const struct signature *signature = model->signature;
    const char *key = signature ? key_among(signature->outputs, signature->output_count, edge) : NULL;
    if (!key || graph_find(&model->main, bytes_of(key)).node) return NULL;
    return node_flow(edge.node) == FLOW_IDENTITY || node_callee(edge.node, 0) ? key : NULL;
}

void text_add_edge_title(struct text *text, struct edge edge) {
    const char *title = edge_title(edge);
    if (title)
        text_add(text, title);
    else
        text_add_edge_name(text, edge);
}
