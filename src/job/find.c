#include "src/job/find.h"

#include "runtime/graph/names.h"
#include "runtime/state/variable.h"

bool node_answers_to(const struct node *node, struct bytes name) {
    if (bytes_is(name, node->name)) return true;
    size_t prefix = node->graph->name ? strlen(node->graph->name) : name.size;
    return prefix < name.size && name.data[prefix] == '/' && memcmp(name.data, node->graph->name, prefix) == 0 &&
           bytes_is((struct bytes){name.data + prefix + 1, name.size - prefix - 1}, node->name);
}

static gdbg_status *find_in_functions(const struct model *model, struct bytes name, node_list *out) {
    for (size_t i = 0; i < model->functions.count; i++) {
        const struct graph *function = model->functions.items[i];
        size_t prefix = MIN(strlen(function->name) + 1, name.size);
        const struct node *node = graph_node(function, name);
        if (!node) node = graph_node(function, (struct bytes){name.data + prefix, name.size - prefix});
        if (node && node_answers_to(node, name)) TRY(VEC_PUSH(out, node));
    }
    return NULL;
}

gdbg_status *find_nodes(const struct model *model, const char *name, node_list *out, int *slot) {
    struct edge found = graph_find(&model->main, bytes_of(name));
    *slot = found.slot;
    if (found.node) return VEC_PUSH(out, found.node);
    struct bytes node_name = model_name_stem(model, name);
    const struct binding *binding = model_find_binding(model, name);
    if (binding) {
        *slot = binding->tensor.slot;
        return VEC_PUSH(out, binding->tensor.node);
    }
    TRY(find_in_functions(model, node_name, out));
    if (out->count) return NULL;
    struct suggestions near = {.wanted = node_name};
    for (size_t id = 0; id < model->nodes.count; id++) node_offer_names(model->nodes.items[id], &near);
    return unknown_name(model, &near);
}

const struct node *find_variable(const struct model *model, const char *name) {
    struct edge found = graph_find(&model->main, bytes_of(name));
    return found.node && found.slot <= 0 && node_is_variable(found.node) && !found.node->defect ? found.node : NULL;
}

gdbg_status *variable_value(struct session *session, const struct node *variable, gdbg_tensor **out) {
    struct store *store = session_env(session)->store;
    resource_id id = 0;
    TRY(variable_slot(store, variable, &id));
    *out = variable_peek_in_place(store, id);
    return *out ? tensor_fetch(*out) : NULL;
}

void tensor_write_name(struct edge tensor, struct text *out) {
    if (tensor.node->graph->name) text_printf(out, "%s/", tensor.node->graph->name);
    text_add_edge_name(out, tensor);
}

void node_write_name(const struct node *node, struct text *out) { tensor_write_name((struct edge){node, -1}, out); }
